import type { IncomingMessage, RequestListener, ServerResponse } from "node:http";
import type { DescMethod, JsonObject } from "@bufbuild/protobuf";
import { getRequestListener, type HttpBindings } from "@hono/node-server";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { type Context, Hono } from "hono";
import { SDK as Alpha } from "../../shared/protocol/generated/sdk_alpha_pb.ts";
import { SDK as Beta, ListSchema } from "../../shared/protocol/generated/sdk_beta_pb.ts";
import { SDK as Stable } from "../../shared/protocol/generated/sdk_pb.ts";
import type { Service } from "../calls/service.ts";
import { CODE, type Code, codeOf, SdkError } from "../errors.ts";
import { WATCH_PATH } from "./http.ts";
import { decode, encode, encodeError, jsonObjects, watchLine } from "./json.ts";

type Env = { Bindings: HttpBindings };
/** Builds a call's request from the HTTP one. By default it is the body with the path's parameters. */
type Shape = (body: JsonObject, name: string, c: Context<Env>) => JsonObject;

const JSON_TYPE = { "content-type": "application/json" };
const HTTP_STATUS: Record<Code, number> = { 1: 499, 2: 500, 3: 400, 5: 404, 8: 429, 12: 501 };

const named: Shape = (body, name) => ({ ...body, name });
const beforeVerb: Shape = (body, name) => ({ ...body, name: name.slice(0, name.lastIndexOf(":")) });

/** The mask is the query's, or else the fields that the body has. */
const listUpdate: Shape = (body, name, c) => {
  const list = { ...body, name };
  const mask = c.req.query("update_mask") || c.req.query("updateMask");
  const unknown = Object.keys(list).find((key) => !Object.hasOwn(ListSchema.field, key));
  if (!mask && unknown !== undefined) {
    throw new SdkError(
      `could not find field ${JSON.stringify(unknown)} in "${ListSchema.typeName}"`,
      CODE.invalidArgument,
    );
  }
  return { list, updateMask: mask || Object.keys(list).join() };
};

const ROUTES: [verb: string, path: string, method: DescMethod, shape?: Shape][] = [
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
const objectsIn = (incoming: IncomingMessage) => jsonObjects(incoming.iterator({ destroyOnReturn: false }));

async function firstObject(incoming: IncomingMessage): Promise<JsonObject> {
  for await (const object of objectsIn(incoming)) return object;
  return {};
}

function closing(outgoing: ServerResponse): AbortSignal {
  const closed = new AbortController();
  if (outgoing.destroyed) closed.abort();
  outgoing.once("close", () => closed.abort());
  return closed.signal;
}

function refuse(error: unknown): Response {
  return new Response(encodeError(error), { status: HTTP_STATUS[codeOf(error)], headers: JSON_TYPE });
}

export function restListener(service: Service): RequestListener {
  const app = new Hono<Env>();
  for (const [verb, path, method, shape] of ROUTES) {
    app.on(verb, path, async (c) => {
      const body = verb === "GET" ? {} : await firstObject(c.env.incoming);
      const request = decode(method.input, shape?.(body, c.req.param("name") ?? "", c) ?? body);
      const response = await service.call(method, request, () => closing(c.env.outgoing));
      return new Response(encode(method.output, response), { headers: JSON_TYPE });
    });
  }
  app.post("/health", async (c) => {
    let isEmpty = true;
    for await (const _ of objectsIn(c.env.incoming)) {
      service.ping();
      isEmpty = false;
    }
    return isEmpty ? c.body(null, 400) : c.body("{}", 200, JSON_TYPE);
  });
  app.get(WATCH_PATH, async ({ env: { outgoing } }) => {
    outgoing.setHeader("content-type", JSON_TYPE["content-type"]);
    const send = (line: string) => new Promise((sent) => outgoing.write(`${line}\n`, sent));
    await service.watch((view) => send(watchLine(view)), closing(outgoing));
    return RESPONSE_ALREADY_SENT;
  });
  for (const { path } of [...app.routes]) {
    app.all(path, () => refuse(new SdkError("Method Not Allowed", CODE.unimplemented)));
  }
  app.notFound(() => refuse(new SdkError("Not Found", CODE.notFound))).onError(refuse);
  return getRequestListener(app.fetch, { hostname: "localhost" });
}
