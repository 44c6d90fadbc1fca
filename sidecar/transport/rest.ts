import type { IncomingMessage, Server, ServerResponse } from "node:http";
import type { DescMethod, JsonObject } from "@bufbuild/protobuf";
import { SDK as Alpha } from "../../shared/protocol/generated/sdk_alpha_pb.ts";
import { SDK as Beta, ListSchema } from "../../shared/protocol/generated/sdk_beta_pb.ts";
import { SDK as Stable } from "../../shared/protocol/generated/sdk_pb.ts";
import type { Service } from "../calls/service.ts";
import { CODE, SdkError } from "../errors.ts";
import type { View } from "../view.ts";
import { answer, type Handler, JSON_TYPE, pathOf, type Route, serveRoutes } from "./http.ts";
import { decode, encode, jsonObjects, watchLine } from "./json.ts";

/** Builds a call's request, where that is not simply the body. */
type Shape = (body: JsonObject, name: string, request: IncomingMessage) => JsonObject;

const WATCH_PATH = "/watch/gameserver";

const SERVER_OPTIONS = {
  // A health body may stream for the life of the game, and a connection closed for idling races the next ping.
  requestTimeout: 0,
  keepAliveTimeout: 0,
  headersTimeout: 60_000,
  requireHostHeader: false,
  // Some HTTP clients offer h2c with every request, and must get an ordinary answer.
  shouldUpgradeCallback: (request: IncomingMessage) =>
    pathOf(request) === WATCH_PATH && request.headers.upgrade?.toLowerCase() === "websocket",
};

const named: Shape = (body, name) => ({ ...body, name });
const beforeVerb: Shape = (body, name) => ({ ...body, name: name.slice(0, name.lastIndexOf(":")) });

/** The mask is the query's, or else the fields that the body has. */
const listUpdate: Shape = (body, name, { url = "" }) => {
  const query = new URLSearchParams(url.split("?")[1]);
  const list = { ...body, name };
  const mask = query.get("update_mask") || query.get("updateMask");
  const unknown = Object.keys(list).find((key) => !Object.hasOwn(ListSchema.field, key));
  if (!mask && unknown !== undefined) {
    throw new SdkError(
      `could not find field ${JSON.stringify(unknown)} in "${ListSchema.typeName}"`,
      CODE.invalidArgument,
    );
  }
  return { list, updateMask: mask || Object.keys(list).join() };
};

const CALLS: [verb: string, path: string, method: DescMethod, shape?: Shape][] = [
  ["POST", "/ready", Stable.method.ready],
  ["POST", "/allocate", Stable.method.allocate],
  ["POST", "/reserve", Stable.method.reserve],
  ["POST", "/shutdown", Stable.method.shutdown],
  ["GET", "/gameserver", Stable.method.getGameServer],
  ["PUT", "/metadata/label", Stable.method.setLabel],
  ["PUT", "/metadata/annotation", Stable.method.setAnnotation],
  ["POST", "/alpha/player/connect", Alpha.method.playerConnect],
  ["POST", "/alpha/player/disconnect", Alpha.method.playerDisconnect],
  ["GET", "/alpha/player/capacity", Alpha.method.getPlayerCapacity],
  ["PUT", "/alpha/player/capacity", Alpha.method.setPlayerCapacity],
  ["GET", "/alpha/player/count", Alpha.method.getPlayerCount],
  ["GET", "/alpha/player/connected", Alpha.method.getConnectedPlayers],
  ["GET", "/alpha/player/connected/:name", Alpha.method.isPlayerConnected, (_, playerID) => ({ playerID })],
  ["GET", "/v1beta1/counters/:name", Beta.method.getCounter, named],
  [
    "PATCH",
    "/v1beta1/counters/:name",
    Beta.method.updateCounter,
    (body, name) => ({ counterUpdateRequest: { ...body, name } }),
  ],
  ["GET", "/v1beta1/lists/:name", Beta.method.getList, named],
  ["PATCH", "/v1beta1/lists/:name", Beta.method.updateList, listUpdate],
  ["POST", "/v1beta1/lists/:name{[^/]+(?::|%3[Aa])addValue}", Beta.method.addListValue, beforeVerb],
  ["POST", "/v1beta1/lists/:name{[^/]+(?::|%3[Aa])removeValue}", Beta.method.removeListValue, beforeVerb],
];

/** Stopping early must leave the socket whole, or the answer could not be sent. */
const objectsIn = (request: IncomingMessage) => jsonObjects(request.iterator({ destroyOnReturn: false }));

async function firstObject(request: IncomingMessage): Promise<JsonObject> {
  for await (const object of objectsIn(request)) return object;
  return {};
}

function closing(response: ServerResponse): AbortSignal {
  const closed = new AbortController();
  if (response.destroyed) closed.abort();
  response.once("close", () => closed.abort());
  return closed.signal;
}

function callRoute(service: Service, [verb, path, method, shape]: (typeof CALLS)[number]): Route {
  const handle: Handler = async (request, response, name) => {
    const body = verb === "GET" ? {} : await firstObject(request);
    const message = decode(method.input, shape?.(body, name, request) ?? body);
    answer(response, 200, encode(method.output, await service.call(method, message, () => closing(response))));
  };
  return [verb, path, handle];
}

/** The REST port, not yet listening. */
export function createRestServer(service: Service): Server {
  const health: Handler = async (request, response) => {
    let isEmpty = true;
    for await (const _ of objectsIn(request)) {
      service.ping();
      isEmpty = false;
    }
    answer(response, isEmpty ? 400 : 200, isEmpty ? "" : "{}");
  };
  const watch: Handler = (request, response) => {
    request.resume();
    response.setHeader("content-type", JSON_TYPE);
    const send = (view: View) => new Promise((sent) => response.write(`${watchLine(view)}\n`, sent));
    return service.watch(send, closing(response));
  };
  const calls = CALLS.map((call) => callRoute(service, call));
  return serveRoutes([...calls, ["POST", "/health", health], ["GET", WATCH_PATH, watch]], SERVER_OPTIONS).on(
    "upgrade",
    async (request, socket, head) => {
      socket.on("error", () => socket.destroy());
      // Loaded on first use, as few games watch this way.
      (await import("./websocket.ts")).watchOverWebSocket(service, request, socket, head);
    },
  );
}
