import { type DescMessage, fromJson, type JsonObject, type Message, toJson } from "@bufbuild/protobuf";
import { isRecord, parseJson } from "../../shared/json.ts";
import { messageOf } from "../../shared/log.ts";
import { GameServerSchema } from "../../shared/protocol/generated/sdk_pb.ts";
import { CODE, codeOf, SdkError } from "../errors.ts";
import type { View } from "../view.ts";
import { MAX_MESSAGE_BYTES } from "./limits.ts";

// Large bodies share one allowance. Small ones never draw on it, so a stalled upload cannot block a Ready.
const SMALL_BODY_LENGTH = 16 * 1024;
const SHARED_LENGTH = 8 * MAX_MESSAGE_BYTES;
let sharedInUse = 0;

const badRequest = (message: string) => new SdkError(message, CODE.invalidArgument);

function parseObject(text: string): JsonObject {
  try {
    const value = parseJson(text);
    if (!isRecord(value)) throw new Error("expected an object");
    // Protobuf's JSON takes a 64-bit integer without loss only as text.
    const fields = Object.entries(value).map(([key, item]) => [key, typeof item === "bigint" ? String(item) : item]);
    return Object.fromEntries(fields);
  } catch (error) {
    throw badRequest(`the body is not a JSON object: ${messageOf(error)}`);
  }
}

/** The JSON objects of a request body, each as soon as it is whole. */
export async function* jsonObjects(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<JsonObject> {
  const decoder = new TextDecoder();
  let [held, drawn, depth, inString, escaped] = ["", 0, 0, false, false];
  try {
    for await (const chunk of chunks) {
      const text = decoder.decode(chunk, { stream: true });
      let start = 0;
      for (let at = 0; at < text.length; at++) {
        const character = text.charAt(at);
        if (escaped) escaped = false;
        else if (inString) [escaped, inString] = [character === "\\", character !== '"'];
        else if (character === "{") depth++;
        else if (depth === 0) {
          if (character.trim()) throw badRequest(`the body is not a JSON object: it has ${JSON.stringify(character)}`);
          start = at + 1;
        } else if (character === '"') inString = true;
        else if (character === "}" && --depth === 0) {
          yield parseObject(withinLimit(held + text.slice(start, at + 1)));
          [held, start] = ["", at + 1];
        }
      }
      held = withinLimit(held + text.slice(start));
      sharedInUse -= drawn;
      drawn = Math.max(0, held.length - SMALL_BODY_LENGTH);
      sharedInUse += drawn;
      if (drawn > 0 && sharedInUse > SHARED_LENGTH) {
        throw new SdkError("too many large requests are arriving at once", CODE.resourceExhausted);
      }
    }
    if (held) throw badRequest("the body is not a JSON object: it ends early");
  } finally {
    sharedInUse -= drawn;
  }
}

function withinLimit(text: string): string {
  if (text.length <= MAX_MESSAGE_BYTES) return text;
  throw new SdkError(`the body is larger than ${MAX_MESSAGE_BYTES} bytes`, CODE.resourceExhausted);
}

export function decode(schema: DescMessage, json: JsonObject): Message {
  try {
    return fromJson(schema, json, { ignoreUnknownFields: true });
  } catch (error) {
    throw badRequest(messageOf(error));
  }
}

/** The JSON that the REST SDKs parse: the protocol's own field names, and no field left out. */
export function encode(schema: DescMessage, message: Message): string {
  const json = toJson(schema, message, { useProtoFieldName: true, alwaysEmitImplicit: true }) as JsonObject;
  if (schema === GameServerSchema) {
    const { state, address, addresses, ports, players = null, counters, lists } = json.status as JsonObject;
    json.status = { state, address, addresses, ports, players, counters, lists } as JsonObject;
  }
  return JSON.stringify(json);
}

export function encodeError(error: unknown): string {
  return JSON.stringify({ code: codeOf(error), message: messageOf(error), details: [] });
}

/** One version on a watch, be it chunked or a WebSocket. */
export function watchLine(view: View): string {
  return `{"result":${encode(GameServerSchema, view)}}`;
}
