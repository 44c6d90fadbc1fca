import type { IncomingMessage } from "node:http";
import type { Duplex } from "node:stream";
import { WebSocketServer } from "ws";
import type { Service } from "../calls/service.ts";
import { encodeError, watchLine } from "./json.ts";

// Nothing that a watcher sends is read.
const MAX_INCOMING_BYTES = 16 * 1024;
const MAX_UNREAD_BYTES = 2 * 1024 * 1024;

const sockets = new WebSocketServer({ noServer: true, clientTracking: false, maxPayload: MAX_INCOMING_BYTES });

/** Serves a watch as one text message for each version. */
export function watchOverWebSocket(service: Service, request: IncomingMessage, socket: Duplex, head: Buffer): void {
  sockets.handleUpgrade(request, socket, head, async (client) => {
    const closed = new AbortController();
    client.on("close", () => closed.abort()).on("error", () => client.terminate());
    // Each ping is answered, so a client that pings and never reads would pile up pongs.
    client.on("ping", () => client.bufferedAmount > MAX_UNREAD_BYTES && client.terminate());
    const send = (text: string) => new Promise((sent) => client.send(text, sent));
    await service
      .watch((view) => send(watchLine(view)), closed.signal)
      .catch((error) => send(`{"error":${encodeError(error)}}`));
    client.close();
  });
}
