import { compare, type Int64, subtract } from "./int64.ts";
import { own } from "./json.ts";
import type { Priority } from "./resources/common.ts";
import type { Counter, GameServerStatus, List } from "./resources/gameserver.ts";

export type Capacities = Pick<GameServerStatus, "counters" | "lists">;

export function counterRoom({ count, capacity }: Counter): Int64 {
  return subtract(capacity, count);
}

export function listRoom({ values, capacity }: List): Int64 {
  return subtract(capacity, values?.length ?? 0);
}

/** The free capacity of a counter or list; undefined where the server lacks it. */
export function room(status: Capacities, type: Priority["type"], key: string): Int64 | undefined {
  if (type === "Counter") {
    const counter = own(status.counters, key);
    return counter && counterRoom(counter);
  }
  const list = own(status.lists, key);
  return list && listRoom(list);
}

/** Orders by free capacity. A server that has the key comes before one that lacks it. */
export function comparePriorities(priorities: readonly Priority[], a: Capacities, b: Capacities): number {
  for (const { type, key = "", order } of priorities) {
    const [roomA, roomB] = [room(a, type, key), room(b, type, key)];
    if (roomA === roomB) continue;
    if (roomA === undefined) return 1;
    if (roomB === undefined) return -1;
    return order === "Descending" ? compare(roomB, roomA) : compare(roomA, roomB);
  }
  return 0;
}

/** A lower capacity trims the count. */
export function resizeCounter({ count }: Counter, capacity: Int64): Counter {
  return { capacity, count: count > capacity ? capacity : count };
}

/** A lower capacity trims the newest values. */
export function resizeList({ values }: List, capacity: number): List {
  return { capacity, values: (values ?? []).slice(0, capacity) };
}
