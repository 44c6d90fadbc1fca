import { slots } from "../slots.ts";
import { BudgetSpent } from "./errors.ts";

export interface BudgetLimits {
  /** Requests in all. */
  requests: number;
  /** Requests that may await their response headers at once. */
  pending: number;
}

/** What Cloudflare allows one invocation. workerd enforces neither, so the client does. */
export const WORKER_LIMITS: BudgetLimits = { requests: 10_000, pending: 6 };

/** Meters the outgoing requests of one invocation. */
export class Budget {
  readonly limits: BudgetLimits;
  used = 0;
  readonly #inTurn: ReturnType<typeof slots>;

  constructor(limits: BudgetLimits) {
    this.limits = limits;
    this.#inTurn = slots(limits.pending);
  }

  get remaining(): number {
    return this.limits.requests - this.used;
  }

  /** Runs `send` once a slot is free, and holds the slot until it settles. */
  async spend<T>(send: () => Promise<T>): Promise<T> {
    if (this.remaining <= 0) throw new BudgetSpent(`all ${this.limits.requests} requests of this invocation are spent`);
    this.used++;
    return this.#inTurn(send);
  }
}
