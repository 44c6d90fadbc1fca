import type { Capacities } from "../../shared/capacity.ts";
import type { Notice } from "../../shared/kube/events.ts";
import type { AutoscalerStatus, FleetAutoscaler } from "../../shared/resources/autoscaler.ts";
import type { Fleet, FleetStatus } from "../../shared/resources/fleet.ts";
import type { GameServerState } from "../../shared/resources/gameserver.ts";

/** A fleet as the pass sees it. */
export interface FleetView {
  /** As stored. */
  fleet: Fleet;
  /** Counted from the servers just now; the stored status lags. */
  status: FleetStatus;
  /** How many of `status.replicas` are Unhealthy, and so about to go. */
  unhealthy?: number;
  /** The servers that are not leaving, in scale-down order. It sorts. List values keep only their length. */
  scaleDownOrder(): readonly (Capacities & { state?: GameServerState })[];
}

export interface ScalePlan {
  /** The fleet's wanted `spec.replicas`. Keep asking until the stored fleet shows it. */
  replicas?: number;
  /** Recorded on the autoscaler once `replicas` is stored. */
  scaled?: Notice;
  /** The whole wanted status. It is written, at a limited rate, where it differs. */
  status?: AutoscalerStatus;
  /** Recorded on the autoscaler now. Repeats within a minute are dropped. */
  notices?: Notice[];
  /** When to plan again if nothing changes. */
  wakeAt?: number;
}

/** Lives for one tick. `plan` is called whenever the autoscaler, its fleet or one of its servers changes. */
export interface Autoscaling {
  plan(autoscaler: FleetAutoscaler, fleet: FleetView | undefined, now: number): ScalePlan;
}
