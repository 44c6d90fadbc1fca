import { once } from "node:events";
import WebSocket from "ws";
import { EVENTS } from "../../shared/kube/kinds.ts";
import { lines } from "../../shared/kube/lines.ts";
import type { ServerParts, TestCluster } from "../support/index.ts";
import { placeServer, type Sidecar } from "./launch.ts";

export const WRITES = { method: "PATCH", path: "/gameservers/" };
export const WATCHES = { watch: true };

/** Gives a function that places a server, with a proxy of its own between its sidecar and the cluster. */
export async function gamesIn(cluster: TestCluster) {
  const namespace = await cluster.namespace();

  async function place(parts?: ServerParts) {
    const proxy = await cluster.startProxy();
    const server = await placeServer(cluster, namespace, parts, proxy);
    return {
      ...server,
      proxy,
      status: async () => (await server.read()).status,
      async events() {
        const fieldSelector = `involvedObject.name=${server.ref.name}`;
        const { items } = await cluster.kube.list(EVENTS, { namespace, fieldSelector });
        return items.map(({ type, reason, message }) => `${type} ${reason}: ${message}`);
      },
    };
  }

  /** Places a server, and starts its sidecar and the Node SDK. */
  async function play(parts?: ServerParts, environment?: Record<string, string>) {
    const server = await place(parts);
    const sidecar = await server.start({ REQUEST_RATE_LIMIT: "50ms", ...environment });
    const sdk = await sidecar.sdk();
    await sdk.getGameServer();
    return { server, proxy: server.proxy, sidecar, sdk };
  }

  return { namespace, place, play };
}

/** Collects the versions that a chunked watch delivers, until the sidecar ends. */
export async function watchChunked({ url }: Sidecar) {
  const seen = [];
  const { body } = await fetch(`${url}/watch/gameserver`);
  const read = async () => {
    for await (const line of lines(body)) seen.push(JSON.parse(line).result);
  };
  read().catch(() => {});
  return seen;
}

export async function watchWebSocket({ url }: Sidecar) {
  const seen = [];
  const socket = new WebSocket(`${url}/watch/gameserver`).on("error", () => {});
  socket.on("message", (text, isBinary) => seen.push(isBinary ? "binary" : JSON.parse(text).result));
  await once(socket, "message");
  return seen;
}
