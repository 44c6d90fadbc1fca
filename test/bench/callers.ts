import { fromJson, type JsonObject, toBinary } from "@bufbuild/protobuf";
import { Client, credentials, Metadata } from "@grpc/grpc-js";
import { Agent } from "undici";
import { AllocationRequestSchema, AllocationService } from "../../shared/protocol/generated/allocation_pb.ts";
import { grpcMethod } from "../../shared/protocol/grpc-method.ts";
import type { Send } from "./load.ts";
import type { Target } from "./target.ts";

const ALLOCATE = grpcMethod(AllocationService.method.allocate, Buffer.from);
// The load shares its cores with what it measures, and this client takes half the CPU of `node:http`.
const agent = new Agent({ headersTimeout: 60_000 });
const credential = ({ token }: Target): Record<string, string> => (token ? { authorization: `Bearer ${token}` } : {});

/** Each client keeps to one endpoint, as a connection does. */
export function rest(target: Target, urls: string[], body: (index: number) => JsonObject, isKeyed = false): Send {
  return async (index, client) => {
    const key: Record<string, string> = isKeyed ? { "idempotency-key": crypto.randomUUID() } : {};
    const reply = await agent.request({
      origin: urls[client % urls.length],
      path: "/gameserverallocation",
      method: "POST",
      headers: { "content-type": "application/json", ...credential(target), ...key },
      body: JSON.stringify(body(index)),
    });
    await reply.body.text();
    return reply.statusCode === 200;
  };
}

export function grpcWeb(target: Target, url: string, body: JsonObject): Send {
  const message = toBinary(AllocationRequestSchema, fromJson(AllocationRequestSchema, body));
  const frame = Buffer.concat([Buffer.alloc(5), message]);
  frame.writeUInt32BE(message.length, 1);
  const headers = { "content-type": "application/grpc-web+proto", ...credential(target) };
  return async () => {
    const reply = await agent.request({ origin: url, path: ALLOCATE.path, method: "POST", headers, body: frame });
    return (await reply.body.text()).includes("grpc-status: 0");
  };
}

export function grpc(target: Target, address: string, body: JsonObject): Send {
  const client = new Client(address, credentials.createInsecure());
  const message = fromJson(AllocationRequestSchema, body);
  const { path, requestSerialize, responseDeserialize } = ALLOCATE;
  const metadata = Metadata.fromHttp2Headers(credential(target));
  return () =>
    new Promise((resolve) =>
      client.makeUnaryRequest(path, requestSerialize, responseDeserialize, message, metadata, (error) =>
        resolve(!error),
      ),
    );
}

export function kubernetesApi({ kube }: Target, namespace: string, selector: object): Send {
  const path = `/apis/allocation.agones.dev/v1/namespaces/${namespace}/gameserverallocations`;
  const type = { apiVersion: "allocation.agones.dev/v1", kind: "GameServerAllocation" };
  const body = JSON.stringify({ ...type, spec: { selectors: [selector] } });
  return async () =>
    (await kube.request<{ status: { state: string } }>({ method: "POST", path, body })).status.state === "Allocated";
}
