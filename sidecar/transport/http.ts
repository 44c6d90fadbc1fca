import { createServer, type IncomingMessage, type RequestListener, type Server } from "node:http";
import type { Service } from "../calls/service.ts";
import type { Health } from "../health.ts";

export const WATCH_PATH = "/watch/gameserver";

const pathOf = ({ url = "" }: IncomingMessage) => url.split("?", 1)[0];

/** The REST port, not yet listening. What serves it loads on first use, so a gRPC game never pays its memory. */
export function createRestServer(service: Service): Server {
  let listener: Promise<RequestListener> | undefined;
  const options = {
    // A health body may stream for the life of the game, and a connection closed for idling races the next ping.
    requestTimeout: 0,
    keepAliveTimeout: 0,
    headersTimeout: 60_000,
    requireHostHeader: false,
    // Some HTTP clients offer h2c with every request, and must get an ordinary answer.
    shouldUpgradeCallback: (request: IncomingMessage) =>
      pathOf(request) === WATCH_PATH && request.headers.upgrade?.toLowerCase() === "websocket",
  };
  return createServer(options, async (request, response) => {
    listener ??= import("./rest.ts").then(({ restListener }) => restListener(service));
    (await listener)(request, response);
  }).on("upgrade", async (request, socket, head) => {
    socket.on("error", () => socket.destroy());
    (await import("./websocket.ts")).watchOverWebSocket(service, request, socket, head);
  });
}

/** The kubelet's two probes. Every pod gets them, so they do without Hono, whose `Response` costs 3 MiB. */
export function createProbeServer(health: Health): Server {
  return createServer((request, response) => {
    const path = pathOf(request);
    response.statusCode = path === "/healthz" ? 200 : path !== "/gshealthz" ? 404 : health.probe() ? 200 : 500;
    response.end(response.statusCode === 200 ? "ok" : "");
  });
}
