import { syncSeconds } from "../../../shared/defaults/autoscaler.ts";
import type { FleetAutoscaler } from "../../../shared/resources/autoscaler.ts";

/** Syncs fall at whole intervals from the autoscaler's creation, so every tick knows them with nothing stored. */
export function nextSync({ metadata, spec }: FleetAutoscaler, after: number): number {
  const [origin, interval] = [Date.parse(metadata.creationTimestamp ?? "") || 0, syncSeconds(spec) * 1000];
  return origin + (Math.floor((after - origin) / interval) + 1) * interval;
}

/** Which syncs are owed: one for each new spec, and one whenever an interval has ended. */
export class Timetable {
  readonly #coveredUntil: () => number;
  readonly #marks = new Map<string, { generation?: number; dueAt: number }>();

  /** `coveredUntil` is when whoever came before stopped syncing. */
  constructor(coveredUntil: () => number) {
    this.#coveredUntil = coveredUntil;
  }

  isDue(autoscaler: FleetAutoscaler, now: number): boolean {
    const { uid, generation } = autoscaler.metadata;
    const mark = this.#marks.get(uid) ?? {
      generation: autoscaler.status?.observedGeneration,
      dueAt: nextSync(autoscaler, this.#coveredUntil()),
    };
    return mark.generation !== generation || now >= mark.dueAt;
  }

  postpone({ metadata: { uid, generation } }: FleetAutoscaler, dueAt: number): void {
    this.#marks.set(uid, { generation, dueAt });
  }
}
