import type { AllocationPolicy } from "../resources/allocation-policy.ts";
import type { FleetAutoscaler } from "../resources/autoscaler.ts";
import type { Fleet, GameServerSet } from "../resources/fleet.ts";
import type { GameServer } from "../resources/gameserver.ts";
import type { ConfigMap, KubeEvent, Lease, Node, Pod, Secret, Stored } from "./objects.ts";

export interface Kind<T extends Stored> {
  apiVersion: string;
  kind: string;
  plural: string;
  /** Never set: it carries the type. */
  object?: T;
}

export function defineKind<T extends Stored>(apiVersion: string, kind: string, plural: string): Kind<T> {
  return { apiVersion, kind, plural };
}

export const GAME_SERVERS = defineKind<GameServer>("agones.dev/v1", "GameServer", "gameservers");
export const SETS = defineKind<GameServerSet>("agones.dev/v1", "GameServerSet", "gameserversets");
export const FLEETS = defineKind<Fleet>("agones.dev/v1", "Fleet", "fleets");
export const AUTOSCALERS = defineKind<FleetAutoscaler>(
  "autoscaling.agones.dev/v1",
  "FleetAutoscaler",
  "fleetautoscalers",
);
export const ALLOCATION_POLICIES = defineKind<AllocationPolicy>(
  "multicluster.agones.dev/v1",
  "GameServerAllocationPolicy",
  "gameserverallocationpolicies",
);
export const PODS = defineKind<Pod>("v1", "Pod", "pods");
export const NODES = defineKind<Node>("v1", "Node", "nodes");
export const EVENTS = defineKind<KubeEvent>("v1", "Event", "events");
export const SECRETS = defineKind<Secret>("v1", "Secret", "secrets");
export const CONFIG_MAPS = defineKind<ConfigMap>("v1", "ConfigMap", "configmaps");
export const LEASES = defineKind<Lease>("coordination.k8s.io/v1", "Lease", "leases");
