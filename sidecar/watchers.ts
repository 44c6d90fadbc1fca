import { CODE, SdkError } from "./errors.ts";

const MAX_WATCHERS = 1024;
const MAX_BEHIND = 64;

/** Hands every version to every watcher. One that falls far behind skips the oldest, and delays no other. */
export class Watchers<T> {
  readonly #members = new Set<(version: T) => void>();

  publish(version: T): void {
    for (const deliver of this.#members) deliver(version);
  }

  /** Sends `current` and each later version, one at a time, until `signal` aborts. */
  async serve(current: T, send: (version: T) => Promise<unknown>, signal: AbortSignal): Promise<void> {
    if (this.#members.size >= MAX_WATCHERS) {
      throw new SdkError(`there are already ${MAX_WATCHERS} watches`, CODE.resourceExhausted);
    }
    const waiting = [current];
    let wake = () => {};
    const deliver = (version: T) => {
      if (waiting.push(version) > MAX_BEHIND) waiting.shift();
      wake();
    };
    // A send to a client that has vanished may never finish, so leaving does not wait for it.
    const leave = () => {
      this.#members.delete(deliver);
      wake();
    };
    this.#members.add(deliver);
    signal.addEventListener("abort", leave);
    try {
      while (!signal.aborted) {
        const next = waiting.shift();
        await (next === undefined ? new Promise<void>((resolve) => (wake = resolve)) : send(next));
      }
    } finally {
      leave();
    }
  }
}
