import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { exchange } from "../../infra/local/udp.ts";
import { FLEETS, GAME_SERVERS, PODS, SECRETS } from "../../shared/kube/kinds.ts";
import { LABEL, SIDECAR_CONTAINER } from "../../shared/names.ts";
import { eventually, fleet, gameServer, serverSpec, useCluster } from "../support/index.ts";

const cluster = await useCluster();
const { kube } = cluster;
const namespace = await cluster.namespace();
const commands = new Map([["shell", "sh -c"]]);
const node = await cluster.startProcessNode({ namespace, commands });
const settings = { ...node.settings, TICK_SECONDS: "5" };
const worker = await cluster.startWorker({ settings, ticker: true, webhooks: true });

const reaches = (kind, name, wanted) =>
  eventually(async () => {
    const found = await kube.get(kind, { namespace, name });
    expect(found).toMatchObject(wanted);
    return found;
  });
const logOf = (name) => readFileSync(join(cluster.dir, "logs", `${namespace}_${name}_game.log`), "utf8");

/** A server whose game is a shell script. */
function script(name, text, { env, ...spec } = {}) {
  const template = { spec: { containers: [{ name: "game", image: "shell:1.0", args: [text], env }] } };
  const parts = { spec: { health: { disabled: true }, template, ...spec } };
  return kube.create(GAME_SERVERS, gameServer(namespace, name, parts));
}

test("a whole match: allocation, a packet, Shutdown, and a replacement", async () => {
  await kube.create(FLEETS, fleet(namespace, "arena"));
  await reaches(FLEETS, "arena", { status: { readyReplicas: 1 } });

  const reply = await worker.allocate({
    namespace,
    gameServerSelectors: [{ matchLabels: { [LABEL.fleet]: "arena" } }],
  });
  expect(reply.status).toBe(200);
  const { gameServerName: name, address, ports } = await reply.json();
  await reaches(GAME_SERVERS, name, { status: { state: "Allocated" } });
  expect(await exchange(address, ports[0].port, "héllo")).toBe("héllo");

  const processes = ["game", SIDECAR_CONTAINER].map((container) => node.child({ namespace, name }, container));
  await exchange(address, ports[0].port, "EXIT");
  expect(await Promise.all(processes.map(({ exited }) => exited))).toEqual([0, 0]);
  await eventually(async () => {
    const { items } = await kube.list(GAME_SERVERS, { namespace, labelSelector: `${LABEL.fleet}=arena` });
    expect(items.map(({ metadata, status }) => [metadata.name === name, status.state])).toEqual([[false, "Ready"]]);
    expect(await kube.get(PODS, { namespace, name })).toBeUndefined();
  });
});

describe.concurrent("the process node", () => {
  test("reports the exit status of a game that crashes", async () => {
    await script("crashes", "exit 3");
    await reaches(PODS, "crashes", { status: { containerStatuses: [{ state: { terminated: { exitCode: 3 } } }] } });
    await reaches(GAME_SERVERS, "crashes", { status: { state: "Unhealthy" } });
  });

  test("stops a game that sends no health pings", async () => {
    await script("silent", "sleep 300", { health: { initialDelaySeconds: 1, periodSeconds: 1, failureThreshold: 1 } });
    await eventually(() => expect(node.warnings).toContain("silent/game: failed its liveness probe"));
    await reaches(GAME_SERVERS, "silent", { status: { state: "Unhealthy" } });
  });

  test("gives a game its variables, and time to leave while its sidecar still answers", async () => {
    await kube.create(SECRETS, { metadata: { namespace, name: "keys" }, data: { key: btoa("s3cret") } });
    const env = [{ name: "KEY", valueFrom: { secretKeyRef: { name: "keys", key: "key" } } }];
    const ask = `${process.execPath} -e 'fetch("http://127.0.0.1:$(AGONES_SDK_HTTP_PORT)/gameserver").then(r => console.log(r.status))'`;
    await script("leaves", `leave() { ${ask}; exit; }; trap leave TERM; echo "$KEY $PORT"; sleep 300 & wait`, { env });
    const { status } = await reaches(GAME_SERVERS, "leaves", { status: { state: "Scheduled" } });
    await eventually(() => expect(logOf("leaves")).toBe(`s3cret ${status.ports[0].port}\n`));
    await kube.delete(GAME_SERVERS, { namespace, name: "leaves" });
    await eventually(async () => expect(await kube.get(PODS, { namespace, name: "leaves" })).toBeUndefined());
    expect(logOf("leaves")).toMatch(/\n200\n$/);
  });

  test("names an image that it cannot run, and a port that is busy", async () => {
    const port = Number(new URL(worker.url).port);
    await kube.create(GAME_SERVERS, gameServer(namespace, "unknown", { spec: serverSpec({}, "studio/game:2") }));
    await script("busy", "true", {
      ports: [{ portPolicy: "Static", protocol: "TCP", containerPort: 1, hostPort: port }],
    });
    await eventually(() => {
      expect(node.warnings).toContain(
        "unknown/game: no local command runs this image: pass --run studio/game:2=COMMAND",
      );
      expect(node.warnings).toContain(`busy/game: TCP port ${port} is busy`);
    });
  });
});
