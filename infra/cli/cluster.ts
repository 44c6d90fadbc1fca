import type { Kube } from "../../shared/kube/client.ts";
import { defineKind } from "../../shared/kube/kinds.ts";
import type { Pod, Stored } from "../../shared/kube/objects.ts";

interface Deployment extends Stored {
  spec: { replicas?: number; template: Pick<Pod, "spec"> };
  status?: { availableReplicas?: number };
}

export const DEPLOYMENTS = defineKind<Deployment>("apps/v1", "Deployment", "deployments");

/** For the kinds whose plural follows the usual rule. */
export function kindNamed<T extends Stored = Stored>(apiVersion: string, kind: string) {
  if (kind === "Endpoints") return defineKind<T>(apiVersion, kind, "endpoints");
  return defineKind<T>(apiVersion, kind, `${kind.toLowerCase().replace(/y$/, "ie").replace(/s$/, "se")}s`);
}

const OLDEST_MINOR = 32;

/** The problem, if the cluster's version is one. */
export async function tooOld(kube: Kube): Promise<string[]> {
  const { minor, gitVersion } = await kube.request<Record<string, string>>({ method: "GET", path: "/version" });
  const isOld = Number.parseInt(minor ?? "", 10) < OLDEST_MINOR;
  return isOld ? [`Kubernetes is ${gitVersion}: Berth needs 1.${OLDEST_MINOR} or later`] : [];
}
