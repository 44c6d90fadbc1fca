import { createServer, type Server as Listener } from "node:net";
import { create, type DescMethod, type Message } from "@bufbuild/protobuf";
import type {
  ServerReadableStream,
  ServerUnaryCall,
  ServerWritableStream,
  sendUnaryData,
  UntypedHandleCall,
} from "@grpc/grpc-js";
// The package's index also sets up its client side, which every pod would pay for at start.
import { Server } from "@grpc/grpc-js/build/src/server.js";
import { ServerCredentials } from "@grpc/grpc-js/build/src/server-credentials.js";
import { messageOf } from "../../shared/log.ts";
import { grpcDetails, grpcMethod } from "../../shared/protocol/grpc-method.ts";
import { SERVICES, type Service } from "../calls/service.ts";
import { codeOf } from "../errors.ts";
import { MAX_MESSAGE_BYTES } from "./limits.ts";

const MAX_STREAMS = 2048;

function statusOf(error: unknown) {
  return { code: codeOf(error), details: grpcDetails(messageOf(error)) };
}

function cancellation(call: ServerUnaryCall<Message, Message> | ServerWritableStream<Message, Message>): AbortSignal {
  const left = new AbortController();
  if (call.cancelled) left.abort();
  call.once("cancelled", () => left.abort());
  return left.signal;
}

function handlerOf(service: Service, method: DescMethod): UntypedHandleCall {
  if (method.methodKind === "client_streaming") {
    return (pings: ServerReadableStream<Message, Message>, answer: sendUnaryData<Message>) => {
      pings.on("data", () => service.ping()).on("end", () => answer(null, create(method.output)));
    };
  }
  if (method.methodKind === "server_streaming") {
    return (stream: ServerWritableStream<Message, Message>) => {
      service
        .watch((view) => new Promise((sent) => stream.write(view, sent)), cancellation(stream))
        .catch((error) => stream.emit("error", statusOf(error)));
    };
  }
  return (call: ServerUnaryCall<Message, Message>, answer: sendUnaryData<Message>) => {
    service
      .call(method, call.request, () => cancellation(call))
      .then(
        (response) => answer(null, response),
        (error) => answer(statusOf(error)),
      );
  };
}

/** The gRPC port, not yet listening. It has no idle timeout, as a health stream lasts as long as the game. */
export function createGrpcServer(service: Service): Listener {
  const server = new Server({
    "grpc.enable_channelz": 0,
    "grpc.max_concurrent_streams": MAX_STREAMS,
    "grpc.max_receive_message_length": MAX_MESSAGE_BYTES,
  });
  for (const { methods } of SERVICES) {
    server.addService(
      Object.fromEntries(methods.map((method) => [method.name, grpcMethod(method, Buffer.from)])),
      Object.fromEntries(methods.map((method) => [method.name, handlerOf(service, method)])),
    );
  }
  // grpc-js would bind through its DNS resolver; a plain socket listens as the other ports do.
  const injector = server.createConnectionInjector(ServerCredentials.createInsecure());
  return createServer({ noDelay: true }, (socket) => injector.injectConnection(socket));
}
