import { draftEvent } from "../../shared/kube/events.ts";
import type { Draft, KubeEvent } from "../../shared/kube/objects.ts";
import type { Report } from "./plan/actions.ts";

const REPEAT_MS = 60_000;
const NORMAL_BURST = 40;
const NORMAL_REFILL_MS = 500;
/** With more units than this waiting to be written, Normal events about single servers are not worth a request. */
const CALM_BACKLOG = 24;

/** Events waiting to be sent. Each costs as much as a write, so Normal ones are shed under load; warnings never. */
export class Recorder {
  readonly warnings: Draft<KubeEvent>[] = [];
  readonly normal: Draft<KubeEvent>[] = [];
  readonly #sentAt = new Map<string, number>();
  /** By kind, so that a flood of servers leaves room for fleets and autoscalers. */
  readonly #refilledAt = new Map<string, number>();

  record(report: Report, now: number, backlog: number): void {
    const { about, type, reason, message } = report;
    const topic = `${about.metadata.uid} ${report.topic ?? `${reason} ${message}`}`;
    if (now < (this.#sentAt.get(topic) ?? 0) + REPEAT_MS) return;
    if (type === "Normal" && !this.#admits(about.kind.kind, now, backlog)) return;
    this.#sentAt.set(topic, now);
    (type === "Normal" ? this.normal : this.warnings).push(
      draftEvent(about.kind, about.metadata, report, "berth", now),
    );
  }

  sweep(now: number): void {
    for (const [topic, at] of this.#sentAt) if (now > at + REPEAT_MS) this.#sentAt.delete(topic);
  }

  #admits(kind: string, now: number, backlog: number): boolean {
    if (kind.startsWith("GameServer") && backlog > CALM_BACKLOG) return false;
    const refilledAt = Math.max(now, this.#refilledAt.get(kind) ?? 0) + NORMAL_REFILL_MS;
    if (refilledAt > now + NORMAL_BURST * NORMAL_REFILL_MS || this.normal.length >= 4 * NORMAL_BURST) return false;
    this.#refilledAt.set(kind, refilledAt);
    return true;
  }
}
