import type { Draft } from "../kube/objects.ts";
import type { FleetAutoscaler } from "../resources/autoscaler.ts";

export function syncSeconds({ sync }: FleetAutoscaler["spec"]): number {
  return sync?.fixedInterval?.seconds || 30;
}

export function defaultAutoscaler<T extends Draft<FleetAutoscaler>>(autoscaler: T): T {
  const { spec } = autoscaler;
  const sync = { type: spec.sync?.type || "FixedInterval", fixedInterval: { seconds: syncSeconds(spec) } };
  return { ...autoscaler, spec: { ...spec, sync } };
}
