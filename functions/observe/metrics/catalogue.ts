import type { Definition } from "./series.ts";

// Names that start with `agones_` have Agones's labels and buckets. `cluster` is set only behind a Worker with several.

/** Stands for an absent fleet, as in Agones. */
export const NONE = "none";

const define =
  (type: Definition["type"]) =>
  (name: string, labels: string[], help: string, buckets?: number[]): Definition => ({
    name,
    type,
    labels,
    help,
    buckets,
  });
const [counter, gauge, histogram] = [define("counter"), define("gauge"), define("histogram")];

const FLEET = ["cluster", "namespace", "name"];
const OF_FLEET = ["cluster", "namespace", "fleet_name"];
const MEMBER = [...OF_FLEET, "name"];
const ALLOCATION = ["status", "fleet_name", "cluster_name", "is_multicluster", "scheduling_strategy"];

const upTo = (length: number, value: (at: number) => number) => Array.from({ length }, (_, at) => value(at));
const SECONDS = [0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2, 3];
const PER_NODE = [...upTo(17, (at) => at), 32, ...upTo(9, (at) => 40 + 10 * at)].map((n) => Number(`${n}.00001`));

/** What a process counts as it happens. */
export const RECORDED = {
  transitions: counter("agones_gameservers_total", [...OF_FLEET, "type"], "Servers that entered a state."),
  allocated: counter("agones_gameservers_allocations_total", OF_FLEET, "Servers that became Allocated."),
  stateSeconds: histogram(
    "agones_gameserver_state_duration",
    [...OF_FLEET, "type"],
    "Seconds that a server spent in a state.",
    upTo(15, (at) => 2 ** at),
  ),
  creationSeconds: histogram(
    "agones_gameserver_creation_duration",
    [...MEMBER, "type"],
    "Seconds taken to store a new server.",
    SECONDS,
  ),
  perNode: histogram("agones_gameservers_node_count", ["cluster"], "Servers on each node, at each scrape.", PER_NODE),
  allocationSeconds: histogram(
    "agones_gameserver_allocations_duration_seconds",
    ALLOCATION,
    "Seconds taken to answer an allocation.",
    SECONDS,
  ),
  allocationTries: histogram(
    "agones_gameserver_allocations_retry_total",
    ALLOCATION,
    "Claims that a successful allocation took.",
    [1, 2, 3, 4, 5],
  ),
  apiRequests: counter(
    "agones_k8s_client_http_request_total",
    ["cluster", "verb", "status_code"],
    "Requests to the API server.",
  ),
  apiSeconds: histogram(
    "agones_k8s_client_http_request_duration_seconds",
    ["cluster", "verb", "endpoint"],
    "Seconds until the API server began to answer.",
    SECONDS,
  ),
  refusals: counter("berth_allocation_refusals_total", ["reason"], "Allocations that were refused."),
  failovers: counter("berth_allocation_failovers_total", ["from"], "Allocations that moved on from a failing cluster."),
  conflicts: counter("berth_conflicts_total", ["writer"], "Writes refused because their read was stale."),
  passes: counter("berth_reconcile_passes_total", ["cluster"], "Reconcile passes that had something to plan."),
  tickBudget: histogram(
    "berth_tick_budget_used_ratio",
    [],
    "The share of its request budget that a tick spent.",
    [0.1, 0.25, 0.5, 0.75, 0.9, 0.98],
  ),
};

/** What is read from the cluster at each scrape, so that any isolate gives the same. */
export const GAUGES = {
  servers: gauge("agones_gameservers_count", [...OF_FLEET, "type"], "Servers in each state."),
  replicas: gauge("agones_fleets_replicas_count", [...FLEET, "type"], "A fleet's servers, and how many it wants."),
  rollout: gauge("agones_fleet_rollout_percent", [...FLEET, "type"], "Servers of the newest template, as a count."),
  counters: gauge("agones_fleet_counters", [...FLEET, "counter", "type"], "A counter, summed over a fleet."),
  lists: gauge("agones_fleet_lists", [...FLEET, "list", "type"], "A list's length, summed over a fleet."),
  ableToScale: gauge("agones_fleet_autoscalers_able_to_scale", MEMBER, "1 if the autoscaler works."),
  limited: gauge("agones_fleet_autoscalers_limited", MEMBER, "1 if the autoscaler is held by a limit."),
  current: gauge("agones_fleet_autoscalers_current_replicas_count", MEMBER, "The replicas that it last saw."),
  desired: gauge("agones_fleet_autoscalers_desired_replicas_count", MEMBER, "The replicas that it last asked for."),
  bufferLimits: gauge("agones_fleet_autoscalers_buffer_limits", [...MEMBER, "type"], "A buffer policy's limits."),
  bufferSize: gauge("agones_fleet_autoscalers_buffer_size", [...MEMBER, "type"], "A buffer policy's size."),
  players: gauge("agones_gameserver_player_connected_total", MEMBER, "A server's connected players."),
  freeSlots: gauge("agones_gameserver_player_capacity_total", MEMBER, "A server's free player slots."),
  nodes: gauge("agones_nodes_count", ["cluster", "empty"], "Nodes with and without servers."),
  up: gauge("berth_cluster_up", ["cluster"], "1 if the cluster could be read."),
  reconcileAge: gauge("berth_reconcile_age_seconds", ["cluster"], "Seconds since a reconciler last showed life."),
  stuck: gauge("berth_fleet_stuck", FLEET, "1 if the fleet cannot reach the state that it wants."),
};
