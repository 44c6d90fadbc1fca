import { GAUGES, RECORDED } from "../../functions/observe/metrics/catalogue.ts";
import type { Definition } from "../../functions/observe/metrics/series.ts";

type Query = [legend: string, expression: string];
type Panel = [title: string, unit: string, ...queries: Query[]];

const datasource = { type: "prometheus", uid: "$datasource" };
const CHOSEN = 'namespace=~"$namespace"';

/** A gauge may come from both hosts, so it is merged before it is summed. */
const level = ({ name, labels }: Definition, by: string, filter = CHOSEN) =>
  `sum by (${by}) (max by (${labels}) (${name}{${filter}}))`;
const rate = (name: string, by: string, filter = "") => `sum by (${by}) (rate(${name}{${filter}}[$__rate_interval]))`;
const quantiles = ({ name }: Definition, filter = ""): Query[] =>
  [50, 99].map((rank) => [`p${rank}`, `histogram_quantile(${rank / 100}, ${rate(`${name}_bucket`, "le", filter)})`]);
const ofType = (type: string) => `${CHOSEN},type="${type}"`;

const HEADLINES: Panel[] = [
  ["Ready", "short", ["", level(GAUGES.servers, "", ofType("Ready"))]],
  ["Allocated", "short", ["", level(GAUGES.servers, "", ofType("Allocated"))]],
  ["Stuck fleets", "short", ["", level(GAUGES.stuck, "")]],
  ["Since last reconciled", "s", ["", `max(${GAUGES.reconcileAge.name})`]],
];

const CHARTS: Panel[] = [
  ["Servers", "short", ["{{type}}", level(GAUGES.servers, "type")]],
  ["Ready, by fleet", "short", ["{{name}}", level(GAUGES.replicas, "name", ofType("ready"))]],
  ["Allocated, by fleet", "short", ["{{name}}", level(GAUGES.replicas, "name", ofType("allocated"))]],
  ["Allocations", "reqps", ["{{status}}", rate(`${RECORDED.allocationSeconds.name}_count`, "status")]],
  ["Allocation time", "s", ...quantiles(RECORDED.allocationSeconds, 'status="Allocated"')],
  [
    "Refusals and failovers",
    "reqps",
    ["{{reason}}", rate(RECORDED.refusals.name, "reason")],
    ["failover from {{from}}", rate(RECORDED.failovers.name, "from")],
  ],
  [
    "Rollouts",
    "percentunit",
    [
      "{{name}}",
      `${level(GAUGES.rollout, "name", ofType("current_replicas"))} / ${level(GAUGES.rollout, "name", ofType("desired_replicas"))}`,
    ],
  ],
  ["Autoscalers: desired replicas", "short", ["{{name}}", level(GAUGES.desired, "name")]],
  ["Nodes", "short", ["empty: {{empty}}", level(GAUGES.nodes, "empty", "")]],
  ["API server requests", "reqps", ["{{status_code}}", rate(RECORDED.apiRequests.name, "status_code")]],
  ["Conflicts", "reqps", ["{{writer}}", rate(RECORDED.conflicts.name, "writer")]],
  ["Tick budget used", "percentunit", ...quantiles(RECORDED.tickBudget)],
];

function lay(panels: Panel[], type: string, { across, h, top }: { across: number; h: number; top: number }) {
  const w = 24 / across;
  return panels.map(([title, unit, ...queries], at) => ({
    title,
    type,
    datasource,
    gridPos: { x: (at % across) * w, y: top + Math.floor(at / across) * h, w, h },
    fieldConfig: { defaults: { unit, min: 0, color: { mode: "palette-classic" } }, overrides: [] },
    targets: queries.map(([legendFormat, expr], n) => ({ refId: String.fromCharCode(65 + n), expr, legendFormat })),
  }));
}

export function dashboardFiles(): Record<string, string> {
  const panels = [
    ...lay(HEADLINES, "stat", { across: 4, h: 4, top: 0 }),
    ...lay(CHARTS, "timeseries", { across: 3, h: 8, top: 4 }),
  ];
  const namespaces = { query: `label_values(${GAUGES.servers.name}, namespace)`, refresh: 2, datasource };
  const dashboard = {
    uid: "berth",
    title: "Berth",
    schemaVersion: 39,
    refresh: "30s",
    time: { from: "now-1h", to: "now" },
    templating: {
      list: [
        { name: "datasource", type: "datasource", query: "prometheus" },
        { name: "namespace", type: "query", ...namespaces, multi: true, includeAll: true, allValue: ".*" },
      ],
    },
    panels: panels.map((panel, at) => ({ id: at + 1, ...panel })),
  };
  return { "infra/monitoring/generated/dashboard.json": `${JSON.stringify(dashboard, null, 2)}\n` };
}
