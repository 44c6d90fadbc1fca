import { type DescMessage, type DescMethod, fromBinary, type MessageShape, toBinary } from "@bufbuild/protobuf";

/** A method as grpc-js wants it described. It insists on Buffers, which `view` makes: pass `Buffer.from`. */
export function grpcMethod<Input extends DescMessage, Output extends DescMessage, Bytes>(
  { parent, name, methodKind, input, output }: DescMethod & { input: Input; output: Output },
  view: (memory: ArrayBuffer, offset: number, length: number) => Bytes,
) {
  const encode = <T extends DescMessage>(schema: T, message: MessageShape<T>) => {
    const bytes = toBinary(schema, message);
    return view(bytes.buffer, bytes.byteOffset, bytes.length);
  };
  return {
    path: `/${parent.typeName}/${name}`,
    requestStream: methodKind === "client_streaming",
    responseStream: methodKind === "server_streaming",
    requestSerialize: (request: MessageShape<Input>) => encode<Input>(input, request),
    requestDeserialize: (bytes: Uint8Array) => fromBinary<Input>(input, bytes),
    responseSerialize: (response: MessageShape<Output>) => encode<Output>(output, response),
    responseDeserialize: (bytes: Uint8Array) => fromBinary<Output>(output, bytes),
  };
}

const MAX_DETAILS_LENGTH = 800;

/** A status travels as a header, and clients drop the whole call over a large one. */
export function grpcDetails(message: string): string {
  return message.slice(0, MAX_DETAILS_LENGTH).toWellFormed();
}
