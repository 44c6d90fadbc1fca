import type { Kube } from "../../shared/kube/client.ts";
import { draftEvent, type Notice } from "../../shared/kube/events.ts";
import { EVENTS, GAME_SERVERS } from "../../shared/kube/kinds.ts";
import { messageOf } from "../../shared/log.ts";
import { sleep } from "../../shared/time.ts";
import type { Host } from "../host.ts";
import type { Effort } from "./effort.ts";
import type { Taken } from "./stock.ts";

const NORMAL_PER_SECOND = 2;
const NORMAL_BURST = 20;
/** With more allocations than this under way, an event would hold up one of their writes. */
const CALM_RUNNING = 3;
// Long enough for the response to be on its way first.
const DELAY_MS = 20;
const ALLOCATED: Notice = { type: "Normal", reason: "Allocated", message: "Allocated" };

/** Records allocations' events off the request path. Normal ones are shed under load; warnings never. */
export class Events {
  readonly #host: Host;
  readonly #kube: Kube;
  #allowance = { left: NORMAL_BURST, at: Date.now() };

  constructor(host: Host, kube: Kube) {
    this.#host = host;
    this.#kube = kube;
  }

  record({ server, warnings }: Taken, { budget, waitUntil }: Effort, running: number): void {
    const { log, now } = this.#host;
    const isCalm = running <= CALM_RUNNING && this.#mayRecordNormal();
    for (const notice of isCalm ? [...warnings, ALLOCATED] : warnings) {
      const event = draftEvent(GAME_SERVERS, server.metadata, notice, "GameServerAllocation-Allocator", now());
      waitUntil(
        sleep(DELAY_MS)
          .then(() => this.#kube.with({ budget }).create(EVENTS, event))
          .catch((error) => {
            const level = notice.type === "Warning" ? "warning" : "debug";
            log[level](notice.message, { server: server.metadata.name, eventError: messageOf(error) });
          }),
      );
    }
  }

  #mayRecordNormal(): boolean {
    const at = Date.now();
    const left = Math.min(NORMAL_BURST, this.#allowance.left + ((at - this.#allowance.at) / 1000) * NORMAL_PER_SECOND);
    this.#allowance = { left: left >= 1 ? left - 1 : left, at };
    return left >= 1;
  }
}
