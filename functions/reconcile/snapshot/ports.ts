/** How many servers hold each host port. A number may be in use once on every node. */
export class PortUse {
  readonly #holders = new Uint32Array(65536);
  readonly #held = new Map<string, number[]>();

  /** Replaces what `key` holds. TCP and UDP on one number count once. */
  hold(key: string, ports: readonly number[]): void {
    const distinct = [...new Set(ports)];
    for (const port of this.#held.get(key) ?? []) this.#holders[port] = this.holders(port) - 1;
    for (const port of distinct) this.#holders[port] = this.holders(port) + 1;
    if (distinct.length > 0) this.#held.set(key, distinct);
    else this.#held.delete(key);
  }

  holders(port: number): number {
    return this.#holders[port] ?? 0;
  }

  /** A full range never blocks: the scheduler keeps equal numbers apart, and a pod that waits brings a new node. */
  leastUsed([first, last]: readonly [number, number], except: readonly number[], seed: number): number | undefined {
    const size = last - first + 1;
    let best: number | undefined;
    for (let step = 0; step < size; step++) {
      const port = first + ((seed + step) % size);
      if ((best !== undefined && this.holders(port) >= this.holders(best)) || except.includes(port)) continue;
      best = port;
      if (this.holders(port) === 0) break;
    }
    return best;
  }
}
