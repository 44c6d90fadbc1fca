import type { Settings } from "../settings/settings.ts";
import type { Kube } from "./client.ts";
import { defineKind } from "./kinds.ts";

const WEBHOOKS = defineKind(
  "admissionregistration.k8s.io/v1",
  "MutatingWebhookConfiguration",
  "mutatingwebhookconfigurations",
);

/** Every Autopilot cluster has one of these, by its version. */
const AUTOPILOT_WEBHOOKS = [
  "workload-defaulter.config.common-webhooks.networking.gke.io",
  "sasecret-redacter.config.common-webhooks.networking.gke.io",
];

/** Under `auto`, asks the cluster. The answer never changes, so callers keep it. */
export async function isAutopilot(kube: Kube, product: Settings["cloudProduct"]): Promise<boolean> {
  if (product !== "auto") return product === "gke-autopilot";
  const found = await Promise.all(AUTOPILOT_WEBHOOKS.map((name) => kube.get(WEBHOOKS, { name })));
  return found.some(Boolean);
}
