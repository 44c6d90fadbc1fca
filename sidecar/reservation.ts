import type { GameServer } from "../shared/resources/gameserver.ts";
import { timestamp } from "../shared/time.ts";

/** Node fires a longer timer at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;
const LAST_MOMENT = Date.UTC(9999, 11, 31);

/** Times a reservation from the server's `reservedUntil`, so that it outlives a restart and ends with the state. */
export class Reservation {
  readonly #onExpiry: () => void;
  #timer: NodeJS.Timeout | undefined;
  /** The stored time has whole seconds only. */
  #exactEnd = 0;

  constructor(onExpiry: () => void) {
    this.#onExpiry = onExpiry;
  }

  /** The `reservedUntil` of a reservation that starts now. */
  begin(seconds: number): string {
    this.#exactEnd = Math.min(Date.now() + seconds * 1000, LAST_MOMENT);
    return timestamp(this.#exactEnd);
  }

  track(server: GameServer | undefined): void {
    clearTimeout(this.#timer);
    const until = server?.status?.state === "Reserved" && server.status.reservedUntil;
    if (!until) return;
    const leftMs = (until === timestamp(this.#exactEnd) ? this.#exactEnd : Date.parse(until)) - Date.now();
    const next = leftMs > MAX_TIMER_MS ? () => this.track(server) : this.#onExpiry;
    this.#timer = setTimeout(next, Math.max(0, Math.min(leftMs, MAX_TIMER_MS))).unref();
  }
}
