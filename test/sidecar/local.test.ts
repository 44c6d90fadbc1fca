import { once } from "node:events";
import { mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Client, credentials } from "@grpc/grpc-js";
import { afterAll, test } from "vitest";
import WebSocket from "ws";
import { eventually } from "../support/index.ts";
import { watchChunked, watchWebSocket } from "./games.ts";
import { CLI_SIDECAR, launch, podSidecar, type Sidecar } from "./launch.ts";

const dir = mkdtempSync(join(tmpdir(), "berth-local-"));
const POD = await podSidecar(dir);
const running: Sidecar[] = [];
afterAll(async () => {
  await Promise.all(running.map((sidecar) => sidecar.stop()));
  rmSync(dir, { recursive: true });
});

async function start(program: string[], ...args: string[]) {
  const sidecar = await launch([...program, ...args]);
  running.push(sidecar);
  return sidecar;
}

/** A client that speaks HTTP by hand. */
async function raw({ httpPort }: Sidecar, request: string) {
  const socket = connect(httpPort, "127.0.0.1").on("error", () => {});
  await new Promise((sent) => socket.write(request, sent));
  return socket;
}

const firstReply = async (socket) => String((await once(socket, "data"))[0]);

test("the bundle is ASCII, as one other character has V8 hold all of it at two bytes each", ({ expect }) => {
  expect(readFileSync(POD.at(-1), "utf8").match(/.{0,40}\P{ASCII}/u)?.[0]).toBeUndefined();
});

test.concurrent("the local server changes at once, and tells its watchers of counters and lists", async ({
  expect,
}) => {
  const sidecar = await start(POD, "--local");
  const sdk = await sidecar.sdk();
  expect(await sdk.getGameServer()).toMatchObject({
    objectMeta: { name: "local" },
    status: { state: "Ready", address: "127.0.0.1", portsList: [{ name: "default", port: 7777 }] },
  });
  const seen = await watchWebSocket(sidecar);
  await sdk.beta.incrementCounter("rooms", 2);
  await sdk.beta.setListCapacity("players", 200);
  await sdk.beta.deleteListValue("players", "test1");
  await sdk.shutdown();
  expect((await sdk.getGameServer()).status.state).toBe("Shutdown");
  await eventually(() => expect(seen).toHaveLength(5));
  expect(seen[3].status).toMatchObject({
    counters: { rooms: { count: "3" } },
    lists: { players: { capacity: "200", values: ["test0", "test2"] } },
  });
});

test.concurrent("a file is read again however it is saved, and a bad edit changes nothing", async ({ expect }) => {
  const file = join(dir, "server.yaml");
  const spec = "spec:\r\n  lists:\r\n    seats: {}\r\n  counters:\r\n    rooms: {capacity: 9223372036854775807}\r\n";
  writeFileSync(file, `\uFEFF---\r\n---\r\nkind: GameServer\r\nmetadata: {name: first}\r\n${spec}`);
  const sidecar = await start(CLI_SIDECAR, "--local", "-f", file);
  const seen = await watchChunked(sidecar);
  expect((await sidecar.rest("GET /v1beta1/counters/rooms")).json.capacity).toBe("9223372036854775807");
  expect((await sidecar.rest("PATCH /v1beta1/lists/seats", { capacity: 5 })).json.capacity).toBe("5");

  writeFileSync(file, "metadata: {name: [");
  await eventually(() => expect(sidecar.log()).toContain("server.yaml:1"));
  expect((await sidecar.rest("GET /gameserver")).json.object_meta.name).toBe("first");
  for (const name of ["second", "third"]) {
    writeFileSync(`${file}.new`, JSON.stringify({ metadata: { name }, status: { state: "Allocated" } }));
    renameSync(`${file}.new`, file);
    await eventually(() =>
      expect(seen.at(-1)).toMatchObject({ object_meta: { name }, status: { state: "Allocated" } }),
    );
  }
});

test.concurrent.for([
  ["exactly the listed calls", "gameserver,setlabel,setcountcounter", undefined, 0, "the test passed"],
  ["a missing call", "gameserver,setlabel,setcountcounter,ready", undefined, 1, "ready was never called"],
  ["an extra call", "gameserver,setlabel", undefined, 1, "setcountcounter was called, but not expected"],
  ["a wrong label", "gameserver,setlabel,setcountcounter", "1", 1, "setlabel was never called with the value"],
])("--test judges %s", async ([, calls, label, code, message], { expect }) => {
  const sidecar = await start(POD, "--local", "--test", calls);
  const sdk = await sidecar.sdk();
  const { objectMeta } = await sdk.getGameServer();
  await sdk.setLabel("created", label ?? `${objectMeta.creationTimestamp}`);
  await sdk.beta.setCounterCount("rooms", 0);
  sidecar.signal("SIGTERM");
  expect([await sidecar.exited, sidecar.log()]).toEqual([code, expect.stringContaining(message)]);
});

test.concurrent("--timeout ends it, and a mistake at start gets one line", async ({ expect }) => {
  const first = await start(POD, "--local");
  const busy = await start(POD, "--local", `--grpc-port=${first.grpcPort}`);
  expect([await busy.exited, busy.log()]).toEqual([1, expect.stringMatching(/^cannot listen.*--grpc-port.*\n$/)]);
  writeFileSync(join(dir, "bad.yaml"), "status: {counters: {rooms: {count: many}}}");
  const bad = await start(CLI_SIDECAR, "--local", "-f", join(dir, "bad.yaml"));
  expect([await bad.exited, bad.log()]).toEqual([1, expect.stringMatching(/^.*status\.counters\.rooms\.count.*\n$/)]);
  expect(await (await start(POD, "--local", "--timeout=1")).exited).toBe(0);
});

test.concurrent("bad input is refused, changes nothing and stops nothing", async ({ expect }) => {
  const sidecar = await start(POD, "--local");
  const before = await sidecar.rest("GET /gameserver");
  const rooms = "PATCH /v1beta1/counters/rooms";
  for (const [route, body, status, code] of [
    ["POST /allocate", "{", 400, 3],
    ["POST /allocate", "[]", 400, 3],
    ["POST /allocate", `{"a":${"[".repeat(200_000)}}`, 400, 3],
    ["POST /reserve", '{"seconds":"soon"}', 400, 3],
    ["POST /health", undefined, 400, undefined],
    ["PUT /metadata/annotation", { key: "a", value: "x".repeat(2_000_000) }, 429, 8],
    [rooms, '{"count":1.5}', 400, 3],
    [rooms, '{"capacity":9223372036854775808}', 400, 3],
    [rooms, {}, 500, 2],
    [rooms, { capacity: 5, count: 6 }, 500, 2],
    ["PATCH /v1beta1/lists/players", { capcity: 1 }, 400, 3],
    ["PATCH /v1beta1/lists/players?update_mask=colour", {}, 500, 2],
    ["PATCH /v1beta1/lists/players", { values: [null] }, 400, 3],
    ["GET /v1beta1/lists/%zz", undefined, 500, 2],
    ["GET /ready", undefined, 501, 12],
    ["GET /nothing", undefined, 404, 5],
  ]) {
    const reply = await sidecar.rest(route, body);
    expect([route, reply.status, reply.json?.code]).toEqual([route, status, code]);
  }

  const client = new Client(`127.0.0.1:${sidecar.grpcPort}`, credentials.createInsecure());
  const codeOf = (method: string, bytes: Buffer) =>
    new Promise((resolve) =>
      client.makeUnaryRequest(`/agones.dev.sdk.${method}`, Buffer.from, Buffer.from, bytes, (e) => resolve(e?.code)),
    );
  expect(await codeOf("SDK/SetLabel", Buffer.from([0x0a, 0xff]))).toBe(13);
  expect(await codeOf("SDK/SetLabel", Buffer.alloc(2_000_000))).toBe(8);
  expect(await codeOf("SDK/Nothing", Buffer.alloc(0))).toBe(12);
  expect(await codeOf("beta.SDK/UpdateCounter", Buffer.alloc(0))).toBe(2);
  expect(await codeOf("beta.SDK/UpdateList", Buffer.alloc(0))).toBe(2);
  client.close();
  await expect((await sidecar.sdk()).beta.getListValues("é".repeat(100_000))).rejects.toMatchObject({ code: 2 });

  connect(sidecar.grpcPort, "127.0.0.1").on("error", Boolean).end("GET / HTTP/1.1\r\n\r\n");
  expect(await firstReply(await raw(sidecar, "nonsense\r\n\r\n"))).toMatch(/^HTTP\/1.1 400/);
  const chatty = new WebSocket(`${sidecar.url}/watch/gameserver`).on("error", Boolean);
  await once(chatty, "open");
  chatty.send("x".repeat(100_000));
  await once(chatty, "close");
  expect(await sidecar.rest("GET /gameserver")).toEqual(before);
});

test.concurrent("clients with habits of their own are served", async ({ expect }) => {
  const sidecar = await start(POD, "--local");
  const unity = await raw(sidecar, "GET /gameserver HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n\r\n{}");
  expect(await firstReply(unity)).toMatch(/^HTTP\/1.1 200/);
  for (const request of [
    "POST /ready HTTP/1.0\r\n\r\n",
    "POST /ready HTTP/1.1\r\nHost: x\r\nConnection: Upgrade\r\nUpgrade: h2c\r\nContent-Length: 3\r\n\r\n{}\0",
  ]) {
    expect(await firstReply(await raw(sidecar, request))).toMatch(/^HTTP\/1.1 200/);
  }
  // Each value of a body that is still open is a ping.
  const pings = await raw(
    sidecar,
    "POST /health HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\n3\r\n{}{\r\n",
  );
  pings.write("2\r\n}\n\r\n");
  await eventually(() => expect(sidecar.log().match(/"Health"/g)).toHaveLength(2));
});

test.concurrent("stalled and vanished clients disturb no other", async ({ expect }) => {
  const sidecar = await start(POD, "--local");
  const watch = "GET /watch/gameserver HTTP/1.1\r\nHost: x\r\n\r\n";
  const upload = `POST /ready HTTP/1.1\r\nHost: x\r\nContent-Length: 999999\r\n\r\n{"a":"${"x".repeat(900_000)}`;
  const stalled = await raw(sidecar, watch);
  const uploads = await Promise.all(Array.from({ length: 12 }, () => raw(sidecar, upload)));
  expect(await Promise.any(uploads.map(firstReply))).toMatch(/^HTTP\/1.1 429/);
  expect((await sidecar.rest("POST /allocate", {})).status).toBe(200);
  for (const socket of uploads) socket.resetAndDestroy();

  const seen = await watchChunked(sidecar);
  const sdk = await sidecar.sdk();
  await sdk.setAnnotation("big", "x".repeat(100_000));
  for (let turn = 1; turn <= 250; turn++) await sdk.setLabel("turn", `${turn}`);
  await eventually(() => expect(seen.at(-1).object_meta.labels["agones.dev/sdk-turn"]).toBe("250"));

  // The stalled watcher was not owed every version, but it does get the last.
  let text = "";
  for await (const chunk of stalled) {
    text += chunk;
    if (text.slice(-200_000).includes('sdk-turn":"250"')) break;
  }
  expect(text.match(/"result"/g).length).toBeLessThan(250);
});
