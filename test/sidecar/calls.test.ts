import { describe, test } from "vitest";
import { INT64_MAX } from "../../shared/int64.ts";
import { ANNOTATION } from "../../shared/names.ts";
import { eventually, useCluster } from "../support/index.ts";
import { gamesIn, watchChunked, watchWebSocket } from "./games.ts";
import { CLI_SIDECAR, KUBECONFIG, SCHEDULED, type Sidecar } from "./launch.ts";

const { namespace, place, play } = await gamesIn(await useCluster({ controllers: false }));

/** The Node SDK's methods over REST, so that one test covers both transports. */
function restSdk({ rest }: Sidecar) {
  const call = async (route, body?) => {
    const { status, json } = await rest(route, body);
    if (status !== 200) throw { code: json.code, details: json.message };
    return json;
  };
  const [counter, list] = [(name) => `/v1beta1/counters/${name}`, (name) => `/v1beta1/lists/${name}`];
  return {
    ready: () => call("POST /ready", {}),
    allocate: () => call("POST /allocate"),
    shutdown: () => call("POST /shutdown", {}),
    reserve: (seconds) => call("POST /reserve", { seconds: `${seconds}` }),
    setLabel: (key, value) => call("PUT /metadata/label", { key, value }),
    setAnnotation: (key, value) => call("PUT /metadata/annotation", { key, value }),
    getGameServer: () => call("GET /gameserver"),
    alpha: {
      playerConnect: async (playerID) => (await call("POST /alpha/player/connect", { playerID })).bool,
      playerDisconnect: async (playerID) => (await call("POST /alpha/player/disconnect", { playerID })).bool,
      isPlayerConnected: async (id) => (await call(`GET /alpha/player/connected/${encodeURIComponent(id)}`)).bool,
      getConnectedPlayers: async () => (await call("GET /alpha/player/connected")).list,
      getPlayerCount: async () => Number((await call("GET /alpha/player/count")).count),
      getPlayerCapacity: async () => Number((await call("GET /alpha/player/capacity")).count),
      setPlayerCapacity: (count) => call("PUT /alpha/player/capacity", { count }),
    },
    beta: {
      getCounterCount: async (name) => Number((await call(`GET ${counter(name)}`)).count),
      getCounterCapacity: async (name) => Number((await call(`GET ${counter(name)}`)).capacity),
      incrementCounter: (name, amount) => call(`PATCH ${counter(name)}`, { countDiff: amount }),
      decrementCounter: (name, amount) => call(`PATCH ${counter(name)}`, { countDiff: `${-amount}` }),
      setCounterCount: (name, count) => call(`PATCH ${counter(name)}`, { count }),
      setCounterCapacity: (name, capacity) => call(`PATCH ${counter(name)}`, { capacity }),
      getListValues: async (name) => (await call(`GET ${list(name)}`)).values,
      getListCapacity: async (name) => Number((await call(`GET ${list(name)}`)).capacity),
      setListCapacity: (name, capacity) => call(`PATCH ${list(name)}`, { capacity }),
      appendListValue: (name, value) => call(`POST ${list(name)}:addValue`, { value }),
      deleteListValue: (name, value) => call(`POST ${list(name)}:removeValue`, { value }),
    },
  };
}

const unknown = (details: string) => ({ code: 2, details });

describe.concurrent.for(["the Node SDK", "REST"])("through %s", (transport) => {
  async function start() {
    const game = await play();
    return { ...game, sdk: transport === "REST" ? restSdk(game.sidecar) : game.sdk };
  }

  test("a server moves through its states, with an event for each", async ({ expect }) => {
    const { sdk, server } = await start();
    const reaches = (state: string) =>
      eventually(async () => expect((await sdk.getGameServer()).status.state).toBe(state)).then(server.read);
    await sdk.ready();
    expect((await reaches("Ready")).metadata.labels).toBeUndefined();
    await sdk.reserve(600);
    const { reservedUntil } = (await reaches("Reserved")).status;
    expect(Date.parse(reservedUntil) - Date.now()).toBeGreaterThan(500_000);
    await sdk.allocate();
    const allocated = await reaches("Allocated");
    expect(allocated.status.reservedUntil).toBeUndefined();
    expect(Date.parse(allocated.metadata.annotations[ANNOTATION.lastAllocated])).toBeGreaterThan(0);
    await sdk.ready();
    await reaches("Ready");
    await sdk.shutdown();
    expect((await reaches("Shutdown")).status.state).toBe("Shutdown");
    await eventually(async () => {
      const reasons = (await server.events()).map((event) => event.split(":")[0]);
      expect(reasons.sort()).toEqual(["Allocated", "Ready", "Ready", "Reserved", "Shutdown"].map((r) => `Normal ${r}`));
    });
  });

  test("a bad label or annotation is refused, and good ones are stored", async ({ expect }) => {
    const { sdk, server } = await start();
    const refused = { code: 3, details: expect.stringMatching(/^invalid (label|annotation) /) };
    await expect(sdk.setLabel("map", "has space")).rejects.toMatchObject(refused);
    for (const key of ["", "a b", "a/b", "k".repeat(60), "__proto__"]) {
      await expect(sdk.setLabel(key, "x")).rejects.toMatchObject(refused);
      await expect(sdk.setAnnotation(key, "x")).rejects.toMatchObject(refused);
    }
    await expect(sdk.setAnnotation("big", "x".repeat(300_000))).rejects.toMatchObject(refused);
    await sdk.setLabel("k".repeat(59), "dust");
    await sdk.setAnnotation("note", 'any {"text"} \\ é');
    await eventually(async () =>
      expect((await server.read()).metadata).toMatchObject({
        labels: { [`agones.dev/sdk-${"k".repeat(59)}`]: "dust" },
        annotations: { "agones.dev/sdk-note": 'any {"text"} \\ é' },
      }),
    );
  });

  test("players come and go", async ({ expect }) => {
    const { sdk, server } = await start();
    const { alpha } = sdk;
    const connect = (id) => alpha.playerConnect(id);
    expect([await connect("one"), await connect("one"), await connect("t w/o")]).toEqual([true, false, true]);
    await expect(connect("three")).rejects.toMatchObject(unknown("players are already at capacity"));
    await expect(alpha.setPlayerCapacity(-1)).rejects.toMatchObject({ code: 2 });
    await alpha.setPlayerCapacity(5);
    expect([await alpha.getPlayerCapacity(), await connect("three")]).toEqual([5, true]);
    expect([await alpha.playerDisconnect("one"), await alpha.playerDisconnect("one")]).toEqual([true, false]);
    expect([await alpha.isPlayerConnected("t w/o"), await alpha.isPlayerConnected("one")]).toEqual([true, false]);
    expect([await alpha.getPlayerCount(), await alpha.getConnectedPlayers()]).toEqual([2, ["t w/o", "three"]]);
    await eventually(async () =>
      expect((await server.status()).players).toEqual({ count: 2, capacity: 5, ids: ["t w/o", "three"] }),
    );
  });

  test("counters and lists keep within their capacity", async ({ expect }) => {
    const { sdk, server } = await start();
    const { beta } = sdk;
    const fails = (call, details) => expect(call).rejects.toMatchObject(unknown(details));
    const range = "out of range. Count must be within range [0,Capacity]. Found Count:";
    await beta.incrementCounter("rooms", 9);
    await fails(beta.incrementCounter("rooms", 1), `${range} 11, Capacity: 10`);
    await beta.setCounterCount("rooms", 0);
    await fails(beta.decrementCounter("rooms", 1), `${range} -1, Capacity: 10`);
    await fails(beta.getCounterCount("constructor"), "counter not found: constructor");
    await beta.setCounterCount("rooms", 8);
    await beta.setCounterCapacity("rooms", 4);
    await beta.decrementCounter("rooms", 1);
    expect([await beta.getCounterCount("rooms"), await beta.getCounterCapacity("rooms")]).toEqual([3, 4]);

    await fails(beta.appendListValue("members", "a"), "already exists. Value: a already in List: members");
    for (const value of ["b", "c"]) await beta.appendListValue("members", value);
    const full = "out of range. No available capacity. Current Capacity: 3, List Size: 3";
    await fails(beta.appendListValue("members", "d"), full);
    await beta.deleteListValue("members", "a");
    await fails(beta.deleteListValue("members", "a"), "not found: value a not in list members");
    await fails(beta.getListValues("__proto__"), "list not found: __proto__");
    await fails(beta.setListCapacity("none", 1), "not found. none List not found");
    const tooLarge = "out of range. Capacity must be within range [0,1000]. Found Capacity: 1001";
    await fails(beta.setListCapacity("members", 1001), tooLarge);
    await beta.setListCapacity("members", 1);
    await beta.setListCapacity("members", 1000);
    expect([await beta.getListValues("members"), await beta.getListCapacity("members")]).toEqual([["b"], 1000]);
    await eventually(async () =>
      expect(await server.status()).toMatchObject({
        counters: { rooms: { count: 3, capacity: 4 } },
        lists: { members: { capacity: 1000, values: ["b"] } },
      }),
    );
  });
});

test.concurrent("REST answers are exactly what engines parse, to the last digit", async ({ expect }) => {
  const { sidecar, server } = await play({ metadata: { labels: { a: "b" } } }, { FEATURE_GATES: "" });
  const { metadata } = await server.read();
  expect((await sidecar.rest("GET /gameserver")).json).toEqual({
    object_meta: {
      name: metadata.name,
      namespace,
      uid: metadata.uid,
      resource_version: metadata.resourceVersion,
      generation: "1",
      creation_timestamp: `${Date.parse(metadata.creationTimestamp) / 1000}`,
      deletion_timestamp: "0",
      annotations: {},
      labels: { a: "b" },
    },
    spec: { health: { disabled: false, period_seconds: 5, failure_threshold: 3, initial_delay_seconds: 5 } },
    status: {
      state: "Scheduled",
      address: SCHEDULED.address,
      addresses: SCHEDULED.addresses,
      ports: SCHEDULED.ports,
      players: null,
      counters: { rooms: { count: "1", capacity: "10" } },
      lists: { members: { capacity: "3", values: ["a"] } },
    },
  });
  const answer = async (route, body?) => (await sidecar.rest(route, body)).text;
  const rooms = "PATCH /v1beta1/counters/rooms";
  expect(await answer(rooms, '{"count":8611686018427387904,"capacity":"9223372036854775807"}')).toBe(
    '{"name":"rooms","count":"8611686018427387904","capacity":"9223372036854775807"}',
  );
  expect(await answer(rooms, { countDiff: `${INT64_MAX}` })).toContain("out of range");
  await answer(rooms, { countDiff: 1 });

  const members = "/v1beta1/lists/members";
  const whole = { name: "members", capacity: 5, values: ["x", "a", "x"] };
  expect(await answer(`PATCH ${members}`, whole)).toBe('{"name":"members","capacity":"5","values":["x","a"]}');
  expect(await answer(`PATCH ${members}`, {})).toContain('"capacity":"5","values":["x","a"]');
  expect(await answer(`PATCH ${members}?update_mask=capacity`, { capacity: 4, values: [] })).toContain(
    '"4","values":["x"',
  );
  expect(await sidecar.rest("GET /alpha/player/count")).toMatchObject({
    status: 500,
    text: '{"code":2,"message":"PlayerTracking not enabled","details":[]}',
  });
  await eventually(async () =>
    expect(await server.status()).toMatchObject({
      counters: { rooms: { count: 8611686018427387905n, capacity: INT64_MAX } },
      lists: { members: { capacity: 4, values: ["x", "a"] } },
    }),
  );
});

test.concurrent("every kind of watch gets the present, then every change, however large", async ({ expect }) => {
  const { sidecar, sdk, server, proxy } = await play();
  const overGrpc = [];
  sdk.watchGameServer(({ objectMeta }) => overGrpc.push(objectMeta.resourceVersion), Boolean);
  const overHttp = [await watchChunked(sidecar), await watchWebSocket(sidecar)];
  await eventually(() => expect(overGrpc).toHaveLength(1));
  const versions = [(await server.read()).metadata.resourceVersion];
  const joiners = [];
  for (let turn = 0; turn < 12; turn++) {
    if (turn === 6) proxy.cutWatches();
    joiners.push(watchWebSocket(sidecar));
    const { metadata } = await server.patch({ metadata: { annotations: { big: `${turn}`.repeat(100_000) } } });
    versions.push(metadata.resourceVersion);
  }
  const versionsOf = (seen) => seen.map(({ object_meta }) => object_meta.resource_version);
  await eventually(async () => {
    expect([overGrpc, ...overHttp.map(versionsOf)]).toEqual([versions, versions, versions]);
    // One that joins amid changes misses none between its first message and its second.
    for (const seen of await Promise.all(joiners)) expect(versionsOf(seen)).toEqual(versions.slice(-seen.length));
  });
});

test.concurrent.for([
  ["no pod address is stored", { status: { addresses: [SCHEDULED.addresses[0]] } }, ""],
  ["the sidecar is classic", {}, "SidecarContainers=false"],
])("Ready is left for the reconciler to complete when %s", async ([, parts, gates], { expect }) => {
  const { sdk, server } = await play(parts, { FEATURE_GATES: gates });
  await sdk.ready();
  await eventually(async () => expect((await server.status()).state).toBe("RequestReady"));
});

test.concurrent("the CLI serves a server from outside the cluster", async ({ expect }) => {
  const server = await place();
  const sidecar = await server.start({}, [...CLI_SIDECAR, "--kubeconfig", KUBECONFIG]);
  await sidecar.rest("POST /allocate");
  sidecar.signal("SIGINT");
  expect(await sidecar.exited).toBe(0);
  expect((await server.status()).state).toBe("Allocated");
});
