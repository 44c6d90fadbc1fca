import { expect, test } from "vitest";
import { INT64_MAX } from "../../../shared/int64.ts";
import { take } from "./actions.ts";

const taken = (kind, stored, action) =>
  take({ metadata: {}, status: { [kind]: { it: stored } } }, { [kind]: { it: action } }, 1000);

test.each([
  ["adds", [1, 10], { action: "Increment", amount: 2 }, [3, 10]],
  ["stops at the capacity", [9, 10], { action: "Increment", amount: 5 }, [10, 10]],
  ["stops at zero", [1, 10], { action: "Decrement", amount: 5 }, [0, 10]],
  ["is resized first", [8, 10], { capacity: 5, action: "Decrement", amount: 1 }, [4, 5]],
  ["never wraps", [5, INT64_MAX], { action: "Increment", amount: INT64_MAX }, [INT64_MAX, INT64_MAX]],
])("a counter %s", (_rule, [count, capacity], action, wanted) => {
  const { it } = taken("counters", { count, capacity }, action).server.status.counters;
  expect([it.count, it.capacity]).toEqual(wanted);
});

test.each([
  ["ignores duplicates", { capacity: 3, addValues: ["a", "c", "c"] }, ["a", "b", "c"], 0],
  ["swaps a value while full", { addValues: ["c"], deleteValues: ["a"] }, ["b", "c"], 0],
  ["reports what does not fit", { addValues: ["c"] }, ["a", "b"], 1],
  ["reports what a lower capacity cuts", { capacity: 1 }, ["a"], 1],
  ["keeps its capacity when asked for too much", { capacity: 1001, deleteValues: ["b"] }, ["a"], 1],
])("a list %s", (_rule, action, values, warnings) => {
  const result = taken("lists", { capacity: 2, values: ["a", "b"] }, action);
  expect([result.server.status.lists.it.values, result.warnings.length]).toEqual([values, warnings]);
});
