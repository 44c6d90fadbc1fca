import { expect, test } from "vitest";
import { ChangeQueue } from "./queue.ts";

const increment = { kind: "counter", name: "rooms", diff: 1 } as const;

test("repeated calls take no more room", () => {
  const queue = new ChangeQueue();
  for (let turn = 1; turn <= 20_000; turn++) {
    queue.push(increment);
    queue.push({ kind: "labels", name: "turn", value: `${turn}` });
  }
  expect([...queue]).toEqual([
    { ...increment, diff: 20_000 },
    { kind: "labels", name: "turn", value: "20000" },
  ]);
});

test("nothing folds into a change that may be stored already", () => {
  const queue = new ChangeQueue();
  queue.push({ ...increment });
  queue.seal(1);
  queue.push({ ...increment });
  expect([...queue]).toEqual([increment, increment]);
});

test("a full queue refuses more until it drains, but always takes a state", () => {
  const queue = new ChangeQueue();
  const add = (added: string) => queue.push({ kind: "list", name: "members", added });
  expect(() => Array.from({ length: 20_000 }, (_, turn) => add(`${turn}`))).toThrow("too many changes");
  queue.push({ kind: "state", state: "Shutdown" });
  for (const change of queue.seal(5)) queue.delete(change);
  add("more");
  expect([...queue].slice(-2)).toMatchObject([{ state: "Shutdown" }, { added: "more" }]);
});
