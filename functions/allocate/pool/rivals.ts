import { hashFraction } from "../../../shared/hash.ts";
import type { Candidate } from "./candidate.ts";
import type { Ranking } from "./rank.ts";

const CALM_AFTER_MS = 2000;
// A wide choice is why claims stop colliding, so it is not given up at the first lull.
const CALM_AMONG_RIVALS_MS = 15_000;
const WIDEST = 256;
const WIDTH_AMONG_STRANGERS = 64;

/**
 * Keeps isolates off each other's servers without talking to them. Each claim's mark names its isolate, so a watch
 * shows who else is allocating; all of them then split the servers the same way, by a hash of the name.
 */
export class Rivals {
  readonly #self: string;
  readonly #seenAt = new Map<string, number>();
  #width = 1;
  #conflictAt = 0;

  constructor(self: string) {
    this.#self = self;
  }

  saw(isolate: string): void {
    if (isolate !== this.#self) this.#seenAt.set(isolate, Date.now());
  }

  get arePresent(): boolean {
    return this.#active().length > 0;
  }

  /** How far down the ranking a choice may go. It is 1 until claims collide. */
  get width(): number {
    const calmAfterMs = this.arePresent ? CALM_AMONG_RIVALS_MS : CALM_AFTER_MS;
    return Date.now() - this.#conflictAt > calmAfterMs ? 1 : this.#width;
  }

  conflicted(): void {
    const rivals = this.#active().length;
    // More isolates drift further apart, and each needs its share to be within reach.
    const widest =
      rivals > 0 ? Math.min(WIDEST, Math.max(32, Math.round(0.75 * (rivals + 1) ** 3))) : WIDTH_AMONG_STRANGERS;
    // A lone conflict is most often a game's own write, which is no reason to give up the order.
    this.#width = Math.min(widest, this.width * (this.width > 1 && rivals > 0 ? 8 : 2));
    this.#conflictAt = Date.now();
  }

  pick({ servers, equals }: Ranking): Candidate | undefined {
    const rivals = this.#active();
    const width = this.width > 2 ? this.width : 1;
    const reach = Math.min(servers.length, Math.max(equals, width));
    const anyFrom = (first: number) => servers[first + Math.floor(Math.random() * (reach - first))];
    if (rivals.length === 0) return anyFrom(0);
    const share = rivals.filter((rival) => rival < this.#self).length + 1;
    const ownFrom = (first: number, salt: string) => {
      for (let step = 0; step < reach; step++) {
        const server = servers[(first + step) % reach] as Candidate;
        if (Math.ceil(hashFraction(salt + server.metadata.name) * (rivals.length + 1)) === share) return server;
      }
      return undefined;
    };
    // With its own share gone it takes from slower isolates: by a second split, and away from the front, where they work.
    const back = Math.floor(reach / 2);
    return ownFrom(reach === equals ? Math.floor(Math.random() * reach) : 0, "") ?? ownFrom(back, "+") ?? anyFrom(back);
  }

  #active(): string[] {
    const since = Date.now() - CALM_AFTER_MS;
    for (const [isolate, at] of this.#seenAt) if (at < since) this.#seenAt.delete(isolate);
    return [...this.#seenAt.keys()];
  }
}
