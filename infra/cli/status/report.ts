import {
  type ClusterView,
  type FleetView,
  type Overview,
  reconciliation,
  sizeOf,
  span,
} from "../../../functions/observe/status/views.ts";
import { paint, printable, table } from "../terminal.ts";

const NOTE_STYLES = { stuck: "red", warning: "yellow", info: "dim" } as const;
const SCALER_STYLES = { working: "green", limited: "yellow", failing: "red", new: "dim" } as const;

function fleetRow({ namespace, name, desired, servers, rollout }: FleetView): string[] {
  const counts = [desired, servers.ready, servers.allocated, servers.reserved, servers.starting].map(String);
  const progress = rollout ? `${rollout.updated}/${rollout.updated + rollout.outdated}` : "-";
  return [namespace, paint("bold", name), ...counts, progress];
}

function paragraphs(cluster: ClusterView, now: number): string[][] {
  const { name, error, readAt, reconciler, servers, nodes, fleets, autoscalers } = cluster;
  const age = readAt ? `. These figures are ${span(now - readAt)} old` : "";
  const health = error
    ? paint("red", `cannot be read: ${error}${age}`)
    : paint(reconciler ? "green" : "red", reconciliation(cluster, now));
  const title = `Cluster ${paint("bold", name)}: ${health}`;
  if (!readAt) return [[title]];
  const used = nodes.filter((node) => sizeOf(node.servers) > 0).length;
  const totals = `Servers: ${servers.ready} Ready, ${servers.allocated} Allocated, ${sizeOf(servers)} in all.`;
  const scalers = autoscalers.map((each) => [
    ...[each.namespace, each.name, each.fleet, each.policy, `${each.current}`, `${each.desired}`].map(printable),
    paint(SCALER_STYLES[each.state], each.state),
  ]);
  const fleetHeadings = ["NAMESPACE", "FLEET", "DESIRED", "READY", "ALLOCATED", "RESERVED", "STARTING", "UPDATED"];
  const scalerHeadings = ["NAMESPACE", "AUTOSCALER", "FLEET", "POLICY", "CURRENT", "DESIRED", "STATE"];
  return [
    [title, `${totals} Nodes in use: ${used} of ${nodes.length}.`],
    fleets.length > 0 ? table(fleetHeadings, fleets.map(fleetRow)) : ["No fleets."],
    scalers.length > 0 ? table(scalerHeadings, scalers) : [],
    fleets.flatMap(({ namespace, name, notes }) =>
      notes.map(({ level, text }) =>
        paint(NOTE_STYLES[level], `${namespace}/${name}${level === "stuck" ? " is stuck" : ""}: ${text}`),
      ),
    ),
  ];
}

export function report({ clusters, now }: Overview): string {
  const all = clusters.flatMap((cluster) => paragraphs(cluster, now));
  return all.flatMap((lines) => (lines.length > 0 ? lines.join("\n") : [])).join("\n\n");
}
