import { SettingsError } from "../../shared/settings/declare.ts";
import type { Host } from "../host.ts";

// Cloudflare allows one chain of requests 32 invocations.
const MOST_CALLS = 30;

/**
 * What the cron does. Placement does not apply to crons, so it only calls the placed route. Each call is an
 * invocation with its own request budget, so one that has spent it is followed by another while the interval lasts.
 */
export async function runCron({ settings, now }: Pick<Host, "settings" | "now">, self: { fetch: typeof fetch }) {
  if (!settings.reconcileToken) throw new SettingsError("RECONCILE_TOKEN: must be set for the cron to reconcile");
  const nextTickAt = now() + settings.tickSeconds * 1000;
  for (let calls = 0; calls < MOST_CALLS && now() < nextTickAt; calls++) {
    const reply = await self.fetch("https://berth.invalid/reconcile", {
      method: "POST",
      headers: { authorization: `Bearer ${settings.reconcileToken}` },
    });
    if (!reply.ok) throw new Error(`the tick failed with ${reply.status}: ${await reply.text()}`);
    const { clusters } = (await reply.json()) as { clusters: { outcome: string }[] };
    if (!clusters.some(({ outcome }) => outcome === "spent")) return;
  }
}
