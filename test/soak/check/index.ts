import { checkAllocations } from "./allocations.ts";
import type { History, Violation } from "./history.ts";
import { checkMatches } from "./matches.ts";
import { checkWrites } from "./writes.ts";

export function check(history: History): Violation[] {
  return [...checkAllocations(history), ...checkMatches(history), ...checkWrites(history)];
}
