import { afterEach, expect, test, vi } from "vitest";
import { ABANDONED_AFTER_MS } from "./effort.ts";
import { Gate } from "./gate.ts";

afterEach(() => vi.useRealTimers());

test("a gate admits in turn, and refuses at once when its queue is full", async () => {
  const gate = new Gate(1, 1);
  const later = Date.now() + 60_000;
  const leave = await gate.enter(later);
  const queued = gate.enter(later);
  expect(await gate.enter(later)).toBeUndefined();
  leave();
  (await queued)();
  expect(gate.isEmpty).toBe(true);
});

test("a place is given up when patience ends, or when its holder was killed", async () => {
  vi.useFakeTimers({ toFake: ["Date"] });
  const gate = new Gate(1, 1);
  await gate.enter(0);
  expect(await gate.enter(0)).toBeUndefined();
  vi.setSystemTime(Date.now() + ABANDONED_AFTER_MS);
  expect(await gate.enter(0)).toBeDefined();
});

test.each([
  ["the oldest goes first while the queue moves", 1900, "oldest"],
  ["the newest goes first once the oldest has used half of its patience", 2100, "newest"],
])("%s", async (_, waitedMs, first) => {
  vi.useFakeTimers({ toFake: ["Date"] });
  const gate = new Gate(1, 2);
  const leave = await gate.enter(0);
  const order = [];
  const queue = (name) =>
    gate.enter(Date.now() + 4000).then((done) => {
      order.push(name);
      done();
    });
  const oldest = queue("oldest");
  const newest = queue("newest");
  vi.setSystemTime(Date.now() + waitedMs);
  leave();
  await Promise.all([oldest, newest]);
  expect(order[0]).toBe(first);
});
