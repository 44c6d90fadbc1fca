import { add } from "../../shared/int64.ts";
import { stringifyJson } from "../../shared/json.ts";
import { CODE, SdkError } from "../errors.ts";
import type { Change } from "./changes.ts";

const MAX_BYTES = 4 * 1024 * 1024;
const BYTES_PER_CHANGE = 300;

/** Changes to different targets do not affect one another, so only their order within a target matters. */
function targetOf(change: Change): string {
  return `${change.kind}/${"name" in change ? change.name : "id" in change ? change.id : ""}`;
}

/** One change that does the work of both, where there is one. */
function fold(earlier: Change, later: Change): Change | undefined {
  if (earlier.kind === "state" && later.kind === "state") {
    return { ...later, lastAllocated: later.lastAllocated ?? earlier.lastAllocated };
  }
  if (earlier.kind === "counter" && later.kind === "counter") {
    if (later.count !== undefined) return { ...later, capacity: later.capacity ?? earlier.capacity };
    // A new capacity trims the count, and a sum would lose the moment at which it did.
    const isTrimmed = later.capacity !== undefined || (earlier.capacity !== undefined && earlier.count === undefined);
    return isTrimmed ? undefined : { ...earlier, diff: add(earlier.diff, later.diff) };
  }
  // Each list change stands alone, so that a value which the cluster refuses takes no other with it.
  return later.kind === "list" ? undefined : later;
}

/** The changes not yet known to be stored, in order and within a bound on memory. */
export class ChangeQueue {
  readonly #weights = new Map<Change, number>();
  readonly #foldable = new Map<string, Change>();
  #bytes = 0;

  get size(): number {
    return this.#weights.size;
  }

  has(change: Change): boolean {
    return this.#weights.has(change);
  }

  [Symbol.iterator]() {
    return this.#weights.keys();
  }

  /** Throws when full, except for a change of state. */
  push(change: Change): void {
    const target = targetOf(change);
    const earlier = this.#foldable.get(target);
    const folded = earlier && fold(earlier, change);
    const replaced = folded && earlier;
    const kept = folded ?? change;
    const weight = stringifyJson(kept).length + BYTES_PER_CHANGE;
    const freed = (replaced && this.#weights.get(replaced)) ?? 0;
    if (this.#bytes + weight - freed > MAX_BYTES && change.kind !== "state") {
      throw new SdkError("too many changes are waiting for the API server; try again later", CODE.resourceExhausted);
    }
    if (replaced) this.delete(replaced);
    this.#weights.set(kept, weight);
    this.#foldable.set(target, kept);
    this.#bytes += weight;
  }

  /** The oldest changes. Nothing more is folded into them, as they may be stored at any moment. */
  seal(most: number): Change[] {
    this.#foldable.clear();
    return [...this].slice(0, most);
  }

  delete(change: Change): void {
    this.#bytes -= this.#weights.get(change) ?? 0;
    this.#weights.delete(change);
    if (this.#foldable.get(targetOf(change)) === change) this.#foldable.delete(targetOf(change));
  }
}
