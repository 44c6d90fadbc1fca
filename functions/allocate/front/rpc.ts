import { fromJson, toJson } from "@bufbuild/protobuf";
import { messageOf } from "../../../shared/log.ts";
import {
  type AllocationRequest,
  AllocationRequestSchema,
  type AllocationResponse,
  AllocationResponseSchema,
} from "../../../shared/protocol/generated/allocation_pb.ts";
import type { Host } from "../../host.ts";
import { Refusal } from "../../refusal.ts";
import { Allocator, type Call } from "../allocator.ts";
import { codesOf } from "./options.ts";
import { readWireRequest, writeWireResponse } from "./wire.ts";

export type RpcAnswer =
  { response: AllocationResponse } | { code: number; message: string; trailers: Record<string, string> };

/** `AllocationService/Allocate`, for gRPC and gRPC-Web alike. `readCall` throws if the caller may not allocate. */
export async function answerRpc(host: Host, message: AllocationRequest, readCall: () => Call): Promise<RpcAnswer> {
  try {
    const call = readCall();
    const request = readWireRequest(toJson(AllocationRequestSchema, message), host.settings);
    const allocation = await Allocator.of(host).allocate(request, call);
    return { response: fromJson(AllocationResponseSchema, writeWireResponse(allocation)) };
  } catch (error) {
    if (!(error instanceof Refusal)) host.log.error("allocation failed", { error: messageOf(error) });
    const refusal = error instanceof Refusal ? error : new Refusal("Internal", "internal error");
    return { code: codesOf(refusal, host.settings).grpc, message: refusal.message, trailers: refusal.headers };
  }
}
