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
