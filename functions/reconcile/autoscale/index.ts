import type { Kube } from "../../../shared/kube/client.ts";
import type { Fetch } from "../../../shared/kube/transport.ts";
import type { Host } from "../../host.ts";
import type { Autoscaling } from "../scaling.ts";
import { AutoscalePlanner } from "./planner.ts";
import { RemoteSyncs } from "./remote.ts";

/**
 * One for each tick. `kube` must outlast the tick: `finish` waits for the webhooks that are still being asked, and
 * belongs after the Lease is handed on.
 */
export function createAutoscaling(
  host: Host,
  kube: Kube,
  coveredUntil: () => number,
): Autoscaling & { finish(): Promise<void> } {
  const { budget } = kube.scope;
  const metered: Fetch = (url, init) => (budget ? budget.spend(() => fetch(url, init)) : fetch(url, init));
  const remote = new RemoteSyncs(host, kube, { trusting: () => metered }, coveredUntil);
  const planner = new AutoscalePlanner(host.settings.gates, remote, coveredUntil);
  return { plan: (autoscaler, view, now) => planner.plan(autoscaler, view, now), finish: () => remote.finish() };
}
