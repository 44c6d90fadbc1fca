import { ABANDONED_AFTER_MS, waitForWake } from "./effort.ts";

interface Ticket {
  /** When it will have used half of its patience. */
  staleAt: number;
  admittedAt?: number;
  wake?: () => void;
}

/** Lets a fixed number of requests in at once, and a fixed number wait their turn. */
export class Gate {
  readonly #mostInside: number;
  readonly #mostWaiting: number;
  readonly #inside = new Set<Ticket>();
  readonly #waiting = new Set<Ticket>();

  constructor(mostInside: number, mostWaiting: number) {
    this.#mostInside = mostInside;
    this.#mostWaiting = mostWaiting;
  }

  get isEmpty(): boolean {
    return this.size === 0;
  }

  /** How many are inside. */
  get size(): number {
    return this.#inside.size;
  }

  /** Gives the function that leaves, or undefined if there was no room by `endsAt`. */
  async enter(endsAt: number): Promise<(() => void) | undefined> {
    const ticket: Ticket = { staleAt: (Date.now() + endsAt) / 2 };
    this.#admit();
    if (this.#waiting.size >= this.#mostWaiting) return undefined;
    this.#waiting.add(ticket);
    this.#admit();
    if (!this.#inside.has(ticket)) await waitForWake(endsAt, (wake) => Object.assign(ticket, { wake }));
    if (this.#waiting.delete(ticket)) return undefined;
    return () => {
      this.#inside.delete(ticket);
      this.#admit();
    };
  }

  #admit(): void {
    const now = Date.now();
    for (const ticket of this.#inside) {
      if (now - (ticket.admittedAt ?? now) < ABANDONED_AFTER_MS) break;
      this.#inside.delete(ticket);
    }
    while (this.#inside.size < this.#mostInside) {
      const [oldest] = this.#waiting;
      if (!oldest) break;
      // Under overload the oldest is always about to expire, so serving in turn would serve nobody in time.
      const ticket = now < oldest.staleAt ? oldest : ([...this.#waiting].pop() ?? oldest);
      this.#waiting.delete(ticket);
      this.#inside.add(ticket);
      ticket.admittedAt = now;
      ticket.wake?.();
    }
  }
}
