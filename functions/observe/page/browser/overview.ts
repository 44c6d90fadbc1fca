import {
  type ClusterView,
  type FleetView,
  type NodeView,
  type Overview,
  reconciliation,
  sizeOf,
  span,
} from "../../status/views.ts";
import { h, show } from "./dom.ts";
import { bar, describe, empty, named, number, PHASE_NAMES, present, setter, table } from "./parts.ts";

/** Up to these, each node is named and each server is a square. */
const DETAILED = { nodes: 36, servers: 600 };
const MOST_FLEETS = 200;

const isStuck = ({ notes }: FleetView) => notes.some(({ level }) => level === "stuck");

function clusterButton(cluster: ClusterView, isChosen: boolean, now: number) {
  const { name, error, reconciler, fleets } = cluster;
  const stuck = fleets.filter(isStuck).length;
  const health = error || !reconciler ? "failed" : stuck > 0 ? "starting" : "ready";
  const state = error ? "cannot be read" : reconciliation(cluster, now) + (stuck > 0 ? `, ${stuck} stuck` : "");
  return setter(
    { cluster: name, fleet: "", node: "" },
    { class: "cluster", "aria-pressed": String(isChosen) },
    h("b", { class: `dot ${health}` }, name),
    h("span", { class: "quiet" }, state),
  );
}

function totals({ servers, nodes }: ClusterView) {
  const tile = (phase: string, title: string, value: number, more?: string) =>
    h(
      "div",
      { class: "card" },
      h("dt", { class: `dot ${phase}` }, title),
      h("dd", {}, number(value), more && h("small", {}, more)),
    );
  const used = nodes.filter((node) => sizeOf(node.servers) > 0).length;
  return [
    tile("ready", "Ready", servers.ready),
    tile("allocated", "Allocated", servers.allocated, servers.reserved ? `+ ${number(servers.reserved)} Reserved` : ""),
    tile("starting", "Starting", servers.starting, servers.failed ? `+ ${number(servers.failed)} Failed` : ""),
    tile("leaving", "Nodes in use", used, `of ${number(nodes.length)}`),
  ];
}

function fleetCard(fleet: FleetView, chosen: string | null) {
  const { name, namespace, desired, servers, rollout, load, notes } = fleet;
  const key = `${namespace}/${name}`;
  const badge = isStuck(fleet) ? "Stuck" : rollout && "Rolling out";
  const all = rollout ? rollout.updated + rollout.outdated : 0;
  const choose = { fleet: chosen === key ? "" : key };
  return h(
    "article",
    { class: "card fleet" },
    h(
      "header",
      {},
      h("h3", {}, setter(choose, { class: "link", "aria-pressed": String(chosen === key) }, named(namespace, name))),
      badge && h("span", { class: `badge ${isStuck(fleet) ? "failed" : "reserved"}` }, badge),
      h("span", { class: "quiet end" }, `wants ${number(desired)}`),
    ),
    bar(servers, desired),
    h(
      "p",
      { class: "legend" },
      present(servers).map((phase) =>
        h("span", { class: `dot ${phase}` }, `${number(servers[phase])} ${PHASE_NAMES[phase]}`),
      ),
      load.map((each) => h("span", { class: "quiet" }, `${each.key} ${number(each.count)}/${number(each.capacity)}`)),
    ),
    rollout &&
      h(
        "label",
        { class: "rollout" },
        `${number(rollout.updated)} of ${number(all)} updated`,
        h("progress", { value: String(rollout.updated), max: String(all) }),
      ),
    notes.map(({ level, text }) => h("p", { class: `note ${level}` }, text)),
  );
}

function fleetCards(fleets: FleetView[], chosen: string | null) {
  const stuckFirst = fleets.toSorted((a, b) => Number(isStuck(b)) - Number(isStuck(a)));
  return [
    stuckFirst.slice(0, MOST_FLEETS).map((fleet) => fleetCard(fleet, chosen)),
    fleets.length > MOST_FLEETS && empty(`And ${number(fleets.length - MOST_FLEETS)} more, which berth status lists.`),
    fleets.length === 0 && empty("No fleets yet. Apply one with kubectl, and it appears here."),
  ];
}

const SCALER_TONES = { working: "ready", limited: "starting", failing: "failed", new: "leaving" };

function autoscalerTable({ autoscalers }: ClusterView) {
  if (autoscalers.length === 0) return empty("No autoscalers.");
  const rows = autoscalers.map(({ name, namespace, fleet, policy, current, desired, state, message }) => [
    named(namespace, name),
    fleet,
    policy,
    current === desired ? number(current) : `${number(current)} \u2192 ${number(desired)}`,
    [h("span", { class: `dot ${SCALER_TONES[state]}` }, state), message && h("small", {}, message)],
  ]);
  return table(["Name", "Fleet", "Policy", "Replicas", "State"], rows);
}

/** One stop for the Tab key; the arrows move within it. */
function nodeMap({ nodes, servers }: ClusterView, chosen: string | null) {
  if (nodes.length === 0) return empty("No nodes.");
  const isDetailed = nodes.length <= DETAILED.nodes && sizeOf(servers) <= DETAILED.servers;
  const fullest = nodes.reduce((most, node) => Math.max(most, sizeOf(node.servers)), 1);
  const stop = nodes.find(({ name }) => name === chosen) ?? nodes[0];
  const details = ({ name, servers, trouble }: NodeView) => [
    h("span", { class: "name" }, name, h("span", { class: "quiet" }, trouble ?? String(sizeOf(servers) || "empty"))),
    h(
      "span",
      { class: "berths" },
      present(servers).map((phase) => Array.from({ length: servers[phase] }, () => h("i", { class: phase }))),
    ),
  ];
  const tile = (node: NodeView) => {
    const title = `${node.name}: ${describe(node.servers)}${node.trouble ? `; ${node.trouble}` : ""}`;
    const attributes = {
      title,
      class: node.trouble ? "node troubled" : "node",
      tabindex: node === stop ? "0" : "-1",
      "aria-label": title,
      "aria-pressed": String(node.name === chosen),
    };
    const choose = { node: node.name === chosen ? "" : node.name };
    return setter(choose, attributes, isDetailed ? details(node) : bar(node.servers, fullest));
  };
  return h("div", { class: isDetailed ? "map" : "map dense", role: "toolbar", "aria-label": "Nodes" }, nodes.map(tile));
}

export function showOverview({ clusters, now }: Overview, cluster: ClusterView, filters: URLSearchParams): void {
  const { error, readAt, fleets } = cluster;
  const age = readAt ? ` These figures are ${span(now - readAt)} old.` : "";
  show("clusters", ...clusters.map((each) => clusterButton(each, each === cluster, now)));
  show("trouble", error && h("p", { class: "note stuck" }, `Cannot read ${cluster.name}: ${error}.${age}`));
  show("totals", totals(cluster));
  show("fleets", fleetCards(fleets, filters.get("fleet")));
  show("autoscalers", autoscalerTable(cluster));
  show("nodes", nodeMap(cluster, filters.get("node")));
  const options = fleets.map(({ namespace, name }) => `${namespace}/${name}`).map((key) => h("option", {}, key));
  show("fleet", h("option", { value: "" }, "All fleets"), options);
}
