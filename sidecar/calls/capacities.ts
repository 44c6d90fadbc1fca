import { toInt64 } from "../../shared/int64.ts";
import { own } from "../../shared/json.ts";
import type { List, SDK } from "../../shared/protocol/generated/sdk_beta_pb.ts";
import type { GameServer } from "../../shared/resources/gameserver.ts";
import { SdkError } from "../errors.ts";
import { type Handlers, requireRoom } from "./handlers.ts";

// Games match on the text of these errors, so it is Agones's to the letter.

const LIST_FIELDS = ["name", "capacity", "values"];

function counterOf({ status }: GameServer, name: string) {
  const counter = own(status?.counters, name);
  if (!counter) throw new SdkError(`counter not found: ${name}`);
  return { name, count: BigInt(counter.count), capacity: BigInt(counter.capacity) };
}

function listOf({ status }: GameServer, name: string, missing = `list not found: ${name}`) {
  const list = own(status?.lists, name);
  if (!list) throw new SdkError(missing);
  return { name, capacity: BigInt(list.capacity), values: list.values ?? [] };
}

function requireWithin(count: bigint, capacity: bigint): void {
  if (count >= 0 && count <= capacity) return;
  throw new SdkError(
    `out of range. Count must be within range [0,Capacity]. Found Count: ${count}, Capacity: ${capacity}`,
  );
}

/** An empty mask means the fields that were given. The Node SDK sends one to set a capacity, which may be zero. */
function impliedMask({ capacity, values }: List): string[] {
  if (values.length === 0) return ["capacity"];
  return capacity === 0n ? ["values"] : ["capacity", "values"];
}

const optionalInt64 = (value: bigint | undefined) => (value === undefined ? undefined : toInt64(value));

export const capacities: Handlers<typeof SDK> = {
  getCounter: (session, { name }) => counterOf(session.expected, name),
  getList: (session, { name }) => listOf(session.expected, name),

  updateCounter(session, { counterUpdateRequest: request }) {
    if (!request) throw new SdkError("invalid argument. CounterUpdateRequest: <nil> cannot be nil");
    const { name, count, capacity, countDiff } = request;
    if (count === undefined && capacity === undefined && countDiff === 0n) {
      throw new SdkError(`invalid argument. Malformed CounterUpdateRequest: name:${JSON.stringify(name)}`);
    }
    const counter = counterOf(session.expected, name);
    if (capacity !== undefined && capacity < 0) {
      throw new SdkError(`out of range. Capacity must be greater than or equal to 0. Found Capacity: ${capacity}`);
    }
    if (count !== undefined) requireWithin(count, capacity ?? counter.capacity);
    if (countDiff !== 0n) requireWithin((count ?? counter.count) + countDiff, capacity ?? counter.capacity);
    const change = { name, count: optionalInt64(count), capacity: optionalInt64(capacity), diff: toInt64(countDiff) };
    return counterOf(session.submit({ kind: "counter", ...change }), name);
  },

  updateList(session, { list, updateMask }) {
    if (!list || !updateMask) throw new SdkError("invalid argument. List and UpdateMask cannot be nil");
    const paths = updateMask.paths.length > 0 ? updateMask.paths : impliedMask(list);
    if (!paths.every((path) => LIST_FIELDS.includes(path))) {
      throw new SdkError(
        `invalid argument. Field Mask Path(s): [${paths.join(" ")}] are invalid for List. Use valid field name(s): ${LIST_FIELDS.join(", ")}`,
      );
    }
    const { name } = list;
    const most = session.settings.maxListItems;
    if (list.capacity < 0 || list.capacity > most) {
      throw new SdkError(`out of range. Capacity must be within range [0,${most}]. Found Capacity: ${list.capacity}`);
    }
    const held = listOf(session.expected, name, `not found. ${name} List not found`);
    const capacity = paths.includes("capacity") ? Number(list.capacity) : undefined;
    if (!paths.includes("values")) return listOf(session.submit({ kind: "list", name, capacity }), name);

    const leading = [...new Set(list.values)].slice(0, capacity ?? Number(held.capacity));
    requireRoom(session.expected.status, leading, held.values);
    // Only what the game could see is removed, so a value that an allocation adds meanwhile stays.
    const removed = [...new Set(held.values).difference(new Set(leading))];
    return listOf(session.submit({ kind: "list", name, capacity, leading, removed }), name);
  },

  addListValue(session, { name, value }) {
    const { capacity, values } = listOf(session.expected, name);
    if (values.length >= capacity) {
      throw new SdkError(
        `out of range. No available capacity. Current Capacity: ${capacity}, List Size: ${values.length}`,
      );
    }
    if (values.includes(value)) throw new SdkError(`already exists. Value: ${value} already in List: ${name}`);
    requireRoom(session.expected.status, [value]);
    return listOf(session.submit({ kind: "list", name, added: value }), name);
  },

  removeListValue(session, { name, value }) {
    if (!listOf(session.expected, name).values.includes(value)) {
      throw new SdkError(`not found: value ${value} not in list ${name}`);
    }
    return listOf(session.submit({ kind: "list", name, removed: [value] }), name);
  },
};
