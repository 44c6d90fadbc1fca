import { type Cause, invalid } from "../causes.ts";
import { DEFAULT_PORT_RANGE } from "../defaults/gameserver.ts";
import type { Gates } from "../gates.ts";
import type { Scheduling } from "../resources/common.ts";
import type { GameServerSpec } from "../resources/gameserver.ts";

export function* autopilotSchedulingCauses(scheduling: Scheduling | undefined, field: string): Generator<Cause> {
  if (scheduling === "Distributed")
    yield invalid(field, scheduling, "scheduling strategy must be Packed on GKE Autopilot");
}

/** GKE Autopilot places pods and picks their host ports itself. */
export function* autopilotCauses(spec: GameServerSpec, field: string, gates: Gates): Generator<Cause> {
  yield* autopilotSchedulingCauses(spec.scheduling, `${field}.scheduling`);
  for (const [index, { portPolicy, range }] of (spec.ports ?? []).entries()) {
    const port = `${field}.ports[${index}]`;
    if (portPolicy === "Static") {
      yield invalid(
        `${port}.portPolicy`,
        portPolicy,
        "portPolicy must be Dynamic, Passthrough, or None on GKE Autopilot",
      );
    }
    if (portPolicy !== "None" && range !== DEFAULT_PORT_RANGE) {
      yield invalid(`${port}.range`, range, "range must not be used on GKE Autopilot");
    }
  }
  if (spec.eviction?.safe === "OnUpgrade" && !gates.GKEAutopilotExtendedDurationPods) {
    yield invalid(`${field}.eviction.safe`, "OnUpgrade", "eviction.safe OnUpgrade not supported on GKE Autopilot");
  }
}
