import { ConnectError, createConnectRouter, createContextKey, createContextValues } from "@connectrpc/connect";
import { universalServerRequestFromFetch, universalServerResponseToFetch } from "@connectrpc/connect/protocol";
import { type Context, Hono } from "hono";
import { AllocationService } from "../../../shared/protocol/generated/allocation_pb.ts";
import { ALLOCATION_LIMITS } from "../../../shared/resources/allocation.ts";
import { identify } from "../../auth.ts";
import type { AppEnv, Host } from "../../host.ts";
import { Refusal } from "../../refusal.ts";
import { httpCall } from "./options.ts";
import { answerRpc } from "./rpc.ts";

const HONO_CONTEXT = createContextKey<Context<AppEnv> | undefined>(undefined);

/** Cloudflare turns native gRPC into gRPC-Web on the way in, and back on the way out. */
export function grpcWebRoutes(host: Host) {
  const router = createConnectRouter({ grpc: false, connect: false, readMaxBytes: ALLOCATION_LIMITS.bodyBytes });
  router.rpc(AllocationService.method.allocate, async (message, { values }) => {
    const c = values.get(HONO_CONTEXT) as Context<AppEnv>;
    const answer = await answerRpc(host, message, () => ({
      ...httpCall(c),
      caller: identify(host.settings, "allocate", c.req.header("authorization"), c.env.peer),
    }));
    if ("response" in answer) return answer.response;
    throw new ConnectError(answer.message, answer.code, answer.trailers);
  });

  const routes = new Hono<AppEnv>();
  for (const handler of router.handlers) {
    routes.post(handler.requestPath, async (c) => {
      const contextValues = createContextValues().set(HONO_CONTEXT, c);
      const request = { ...universalServerRequestFromFetch(c.req.raw, {}), contextValues };
      const reply = await handler(request).catch((error) => {
        // Connect quotes a bad JSON value in its trailer, and cannot encode half of a surrogate pair there.
        throw error instanceof URIError ? new Refusal("InvalidArgument", "the body holds invalid Unicode") : error;
      });
      return universalServerResponseToFetch(reply);
    });
  }
  return routes;
}
