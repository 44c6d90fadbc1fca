import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { serve } from "../../functions/node.ts";
import { GAUGES, RECORDED } from "../../functions/observe/metrics/catalogue.ts";
import { httpFetch } from "../../infra/connect/http-fetch.ts";
import { ROOT } from "../../infra/launcher/paths.js";
import { HOST_ACCOUNT } from "../../infra/local/access.ts";
import { freePort } from "../../infra/local/ports.ts";
import { output, startChild } from "../../infra/local/processes.ts";
import dashboard from "../../infra/monitoring/generated/dashboard.json" with { type: "json" };
import { AUTOSCALERS, FLEETS } from "../../shared/kube/kinds.ts";
import { workspace } from "../reconcile/workspace.ts";
import { eventually, useCluster } from "../support/index.ts";
import { program } from "./programs.ts";

const cluster = await useCluster({ controllers: false });
const tools = { promtool: program("promtool"), prometheus: program("prometheus") };
const promtool = (args, input) => output(tools.promtool, args, { input, cwd: join(ROOT, "infra/monitoring") });
const { kube } = cluster;

const pushes = [];
const collector = createServer(async (request, response) => {
  pushes.push({ headers: request.headers, ...(await json(request)) });
  response.end("{}");
}).listen(0, "127.0.0.1");
await once(collector, "listening");
afterAll(() => collector.close());

const [game, other] = [await workspace(cluster), await workspace(cluster)];
const [ALL, SOME, MATCHMAKER] = ["a-token-that-reads-all", "a-token-that-reads-some", "a-token-that-allocates"];
const API_TOKENS = JSON.stringify([
  { name: "all", token: ALL, can: ["read"] },
  { name: "some", token: SOME, can: ["read"], namespaces: [other.namespace] },
  { name: "matchmaker", token: MATCHMAKER },
]);
const OTLP_URL = `http://127.0.0.1:${collector.address().port}/v1/metrics`;
const settings = { API_TOKENS, OTLP_URL, OTLP_SECONDS: "1", TICK_SECONDS: "1", OTLP_HEADERS: '{"x-tenant":"games"}' };
const [worker] = await Promise.all([cluster.startWorker({ isolates: 2, settings }), cluster.startNodes({ count: 3 })]);

const { connection } = (await cluster.as(HOST_ACCOUNT)).kube;
async function startHost(POD_NAME) {
  const ports = { ADDRESS: "127.0.0.1", PROBE_PORT: "0", HTTP_PORT: "0", GRPC_PORT: "0", DISABLE_TLS: "true" };
  const environment = { ...ports, API_TOKENS, POD_NAME, ROLES: "reconciler,autoscaler,allocator", LOG_LEVEL: "error" };
  const host = await serve(environment, connection, (ca) => httpFetch({ ca }));
  cluster.own({ stop: host.close });
  return { probes: `http://127.0.0.1:${host.ports.probes}`, rest: `http://127.0.0.1:${host.ports.http}` };
}
const host = await startHost("first");

const bearer = (token) => (token ? { authorization: `Bearer ${token}` } : {});
const get = (url, token) => fetch(`${url}/metrics`, { headers: bearer(token) });
const scrape = async (url, token) => (await get(url, token)).text();
const allocate = (url, namespace, headers) =>
  fetch(`${url}/gameserverallocation?secret=query`, {
    method: "POST",
    headers: { ...bearer(MATCHMAKER), ...headers },
    body: JSON.stringify({ namespace }),
  });

const server = { counters: { rooms: { count: 1, capacity: 5 } }, lists: { players: { capacity: 8, values: ["a"] } } };
await Promise.all([game.readyFleet({ replicas: 3, server }), other.readyFleet({ replicas: 1 })]);
const policy = { type: "Buffer", buffer: { bufferSize: 3, minReplicas: 3, maxReplicas: 3 } };
await kube.create(AUTOSCALERS, { metadata: game.ref("buffer"), spec: { fleetName: "game", policy } });
await allocate(host.rest, game.namespace);
await allocate(host.rest, "default");
await game.fleetShows({ allocatedReplicas: 1, readyReplicas: 2 });

test("every isolate gives the gauges, under Agones's names, and no counters", async () => {
  const [fleet, member] = [
    `namespace="${game.namespace}",name="game"`,
    `namespace="${game.namespace}",fleet_name="game"`,
  ];
  for (const text of await Promise.all(worker.urls.map((url) => scrape(url, ALL)))) {
    expect(text.split("\n")).toEqual(
      expect.arrayContaining([
        `agones_gameservers_count{${member},type="Ready"} 2`,
        `agones_gameservers_count{${member},type="Starting"} 0`,
        `agones_fleets_replicas_count{${fleet},type="allocated"} 1`,
        `agones_fleet_rollout_percent{${fleet},type="current_replicas"} 3`,
        `agones_fleet_counters{${fleet},counter="rooms",type="total_capacity"} 15`,
        `agones_fleet_lists{${fleet},list="players",type="allocated_count"} 1`,
        `agones_fleet_autoscalers_buffer_limits{${member},name="buffer",type="max"} 3`,
        `berth_fleet_stuck{${fleet}} 0`,
        "berth_cluster_up 1",
      ]),
    );
    expect(text).not.toMatch(/TYPE .* (counter|histogram)/);
  }
});

test("they need a token that can read, and show it only its own namespaces", async () => {
  const refused = [get(worker.url), get(worker.url, MATCHMAKER), get(host.rest)];
  expect((await Promise.all(refused)).map(({ status }) => status)).toEqual([401, 403, 401]);
  const text = await scrape(worker.url, SOME);
  expect(new Set(text.match(/(?<=namespace=")[^"]+/g))).toEqual(new Set([other.namespace]));
  expect(text).not.toContain("agones_nodes_count");
});

test("the Node host counts what it does", async () => {
  const text = await scrape(host.probes);
  const labels = 'cluster_name="none",is_multicluster="false",scheduling_strategy="Packed"';
  expect(text.split("\n")).toEqual(
    expect.arrayContaining([
      `agones_gameservers_total{namespace="${game.namespace}",fleet_name="game",type="Ready"} 3`,
      `agones_gameserver_state_duration_count{namespace="${game.namespace}",fleet_name="game",type="Ready"} 1`,
      `agones_gameserver_allocations_duration_seconds_count{status="Allocated",fleet_name="game",${labels}} 1`,
      `agones_gameserver_allocations_duration_seconds_count{status="UnAllocated",fleet_name="none",${labels}} 1`,
      'berth_allocation_refusals_total{reason="Full"} 1',
    ]),
  );
});

test.runIf(tools.promtool)("promtool takes the rules, and faults only names that are Agones's", async () => {
  await promtool(["check", "rules", "alerts.yaml"]);
  await promtool(["test", "rules", "alerts.test.yaml"]);
  const remarks = await promtool(["check", "metrics"], await scrape(host.probes)).catch((error) => error.message);
  for (const remark of remarks.split("\n").filter(Boolean)) expect(remark).toMatch(/^agones_\w+ non-.* suffix$/);
});

test("of two Node hosts, one gives the gauges", async () => {
  const second = await startHost("second");
  const texts = await Promise.all([scrape(host.probes), scrape(second.probes)]);
  expect(texts.map((text) => text.includes("agones_gameservers_count"))).toEqual([true, false]);
});

test("the Worker pushes its counters, and logs each request without its secrets", async () => {
  const reply = await allocate(worker.url, "default", { "idempotency-key": "secret-key", "x-request-id": "match-7" });
  expect(reply.headers.get("x-request-id")).toBe("match-7");
  await worker.tick(0);
  await eventually(() => {
    const metrics = pushes.flatMap(({ resourceMetrics }) => resourceMetrics[0].scopeMetrics[0].metrics);
    const named = (wanted) => metrics.findLast(({ name }) => name === wanted.name);
    expect(named(RECORDED.tickBudget).histogram.dataPoints).toMatchObject([{ count: 1 }]);
    expect(named(RECORDED.passes).sum.dataPoints[0].asDouble).toBeGreaterThan(0);
    expect(named(RECORDED.refusals).sum).toMatchObject({ isMonotonic: true, dataPoints: [{ asDouble: 1 }] });
    expect(named(RECORDED.allocationSeconds).histogram.dataPoints).toMatchObject([{ count: 1 }]);
  });
  expect(pushes[0].headers["x-tenant"]).toBe("games");
  const lines = worker.logs.filter((line) => line.includes("match-7")).map((line) => JSON.parse(line));
  expect(lines).toMatchObject([
    { path: "/gameserverallocation", status: 429, reason: "Full", caller: "token:matchmaker" },
  ]);
  expect(worker.logs.join()).not.toMatch(/secret|a-token-that/);
});

test.runIf(tools.prometheus)("Prometheus scrapes both hosts, and runs the dashboard's queries", async () => {
  const job = (job_name, url, more) => ({ job_name, static_configs: [{ targets: [new URL(url).host] }], ...more });
  const config = {
    global: { scrape_interval: "5s", scrape_timeout: "5s" },
    rule_files: [join(ROOT, "infra/monitoring/alerts.yaml")],
    scrape_configs: [job("worker", worker.url, { authorization: { credentials: ALL } }), job("host", host.probes)],
  };
  writeFileSync(join(cluster.dir, "prometheus.yml"), JSON.stringify(config));
  const address = `127.0.0.1:${await freePort()}`;
  const log = join(cluster.dir, "prometheus.log");
  const prometheus = startChild(
    tools.prometheus,
    [`--web.listen-address=${address}`, "--config.file=prometheus.yml", "--storage.tsdb.path=series"],
    log,
    {
      cwd: cluster.dir,
    },
  );
  onTestFinished(prometheus.kill);
  const ask = async (query) => (await fetch(`http://${address}/api/v1/query?${new URLSearchParams({ query })}`)).json();
  const values = async (query) => (await ask(query)).data.result.map(({ value }) => value[1]);
  await eventually(async () =>
    expect(await values('sum by (job) (agones_gameservers_count{type="Ready"})')).toEqual(["3", "3"]),
  );

  const queries = dashboard.panels.flatMap(({ targets }) =>
    targets.map(({ expr }) => expr.replaceAll("$namespace", ".*").replaceAll("$__rate_interval", "1m")),
  );
  for (const query of queries) expect([query, (await ask(query)).status]).toEqual([query, "success"]);
  expect(await values(queries[0])).toEqual(["3"]);
  const { data } = await (await fetch(`http://${address}/api/v1/rules`)).json();
  const known = [...Object.values(GAUGES), ...Object.values(RECORDED)].map(({ name }) => name);
  for (const name of data.groups[0].rules.flatMap(({ query }) => query.match(/(agones|berth)_\w+/g))) {
    expect(known.includes(name) || known.includes(name.replace(/_(sum|count)$/, "")), name).toBe(true);
  }
});

test("a deleted fleet's series vanish, and the others' counters stay", async () => {
  await kube.delete(FLEETS, other.ref());
  await cluster.kubectl(["delete", "gameserversets,gameservers", "--all", "--namespace", other.namespace]);
  const text = await scrape(host.probes);
  expect(text).not.toContain(`"${other.namespace}"`);
  expect(text).toContain(`agones_gameservers_allocations_total{namespace="${game.namespace}",fleet_name="game"} 1`);
});
