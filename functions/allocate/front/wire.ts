import { describeCauses } from "../../../shared/causes.ts";
import { toInt64 } from "../../../shared/int64.ts";
import { isRecord, mapValues } from "../../../shared/json.ts";
import { type Allocation, type AllocationRequest, toRequest } from "../../../shared/resources/allocation.ts";
import type { Settings } from "../../../shared/settings/settings.ts";
import { readAllocationSpec } from "../../../shared/validation/allocation.ts";
import { Refusal } from "../../refusal.ts";

// The allocator's messages as proto3 JSON. REST speaks it as it is, and gRPC by way of it.

const WIRE_NAMES = {
  selectors: "gameServerSelectors",
  preferred: "preferredGameServerSelectors",
  required: "requiredGameServerSelector",
} as const;

function wireField(field: string): string {
  const name = (spec: string) => WIRE_NAMES[spec as keyof typeof WIRE_NAMES];
  return field
    .replace(/^spec\./, "")
    .replace(/^(selectors|preferred|required)/, name)
    .replace(/\.labelSelector$/, "");
}

export function readWireRequest(message: unknown, settings: Settings): AllocationRequest {
  if (!isRecord(message)) throw new Refusal("InvalidArgument", "the request must be a JSON object");
  const namespace = message.namespace || "default";
  if (typeof namespace !== "string") throw new Refusal("InvalidArgument", "namespace: must be a string");
  const given = {
    ...message,
    selectors: message[WIRE_NAMES.selectors],
    preferred: message[WIRE_NAMES.preferred],
    required: message[WIRE_NAMES.required],
    metadata: message.metadata ?? message.metaPatch,
  };
  const read = readAllocationSpec(given, settings);
  if ("spec" in read) return toRequest(namespace, read.spec);
  const causes = read.causes.map((cause) => ({ ...cause, field: wireField(cause.field) }));
  throw new Refusal("InvalidArgument", describeCauses(causes));
}

export function writeWireRequest({ selectors, ...rest }: AllocationRequest) {
  const gameServerSelectors = selectors.map((each) => ({
    ...each,
    gameServerState: each.gameServerState.toUpperCase(),
  }));
  const text = JSON.stringify({ ...rest, gameServerSelectors }, (_key, v) => (typeof v === "bigint" ? String(v) : v));
  return JSON.parse(text);
}

export function writeWireResponse(allocation: Allocation) {
  const {
    gameServerName,
    ports,
    address = "",
    addresses,
    nodeName = "",
    source,
    metadata,
    counters,
    lists,
  } = allocation;
  return {
    gameServerName,
    ports: (ports ?? []).map(({ name = "", port = 0 }) => ({ name, port })),
    address,
    addresses: (addresses ?? []).map(({ type = "", address = "" }) => ({ type, address })),
    nodeName,
    source,
    metadata: { labels: metadata?.labels ?? {}, annotations: metadata?.annotations ?? {} },
    counters: mapValues(counters, ({ count, capacity }) => ({ count: String(count), capacity: String(capacity) })),
    lists: mapValues(lists, ({ values, capacity }) => ({ values, capacity: String(capacity) })),
  };
}

export type WireResponse = ReturnType<typeof writeWireResponse>;

export function readWireResponse({ counters, lists, ...rest }: WireResponse, source: string): Allocation {
  const amount = (text = "0") => toInt64(BigInt(text));
  return {
    ...rest,
    source,
    counters: mapValues(counters, ({ count, capacity }) => ({ count: amount(count), capacity: amount(capacity) })),
    lists: mapValues(lists, ({ values = [], capacity }) => ({ values, capacity: Number(capacity ?? 0) })),
  };
}
