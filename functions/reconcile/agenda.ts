import { type Action, paceOf, subjectOf } from "./plan/actions.ts";

/** What is planned as one: a server, or a family. */
export type Unit = `${"server" | "family"} ${string}`;

export interface Job {
  unit: Unit;
  action: Action;
  startedAt: number;
  /** Units that wanted the same object meanwhile. */
  blocked: Set<Unit>;
}

export type Outcome = "done" | "stale" | "failed";

const MOST_BACKOFF_MS = 15_000;
const PACE_KEPT_MS = 300_000;

/**
 * The writes that are wanted, those in flight, and when to plan again. Lanes take turns, so that a huge fleet
 * starves no other. Planning a unit again replaces whatever it had waiting, so nothing goes stale in the queue.
 */
export class Agenda {
  readonly #lanes = new Map<string, Map<Unit, Action[]>>();
  readonly #lanesOf = new Map<Unit, string[]>();
  readonly #running = new Map<string, Job>();
  readonly #paces = new Map<string, { at: number; failures: number; waitMs: number }>();
  readonly #alarms = new Map<Unit, number>();
  #nextAlarm = Number.POSITIVE_INFINITY;

  get running(): Action[] {
    return [...this.#running.values()].map(({ action }) => action);
  }

  /** How many units have writes waiting. */
  get backlog(): number {
    return this.#lanesOf.size;
  }

  get nextAlarm(): number {
    return this.#nextAlarm;
  }

  isFailing(pace: string): boolean {
    return (this.#paces.get(pace)?.waitMs ?? 0) > 0;
  }

  propose(unit: Unit, byLane: [lane: string, actions: Action[]][], wakeAt = Number.POSITIVE_INFINITY): void {
    const wanted = byLane.filter(([, actions]) => actions.length > 0);
    const names = wanted.map(([lane]) => lane);
    for (const lane of this.#lanesOf.get(unit) ?? []) if (!names.includes(lane)) this.#withdraw(unit, lane);
    for (const [lane, actions] of wanted) {
      this.#lanes.set(lane, (this.#lanes.get(lane) ?? new Map<Unit, Action[]>()).set(unit, actions));
    }
    if (names.length > 0) this.#lanesOf.set(unit, names);
    this.#alarms.delete(unit);
    this.wake(unit, wakeAt);
  }

  wake(unit: Unit, at: number): void {
    if (!(at < (this.#alarms.get(unit) ?? Number.POSITIVE_INFINITY))) return;
    this.#alarms.set(unit, at);
    this.#nextAlarm = Math.min(this.#nextAlarm, at);
  }

  /** The units whose time has come. */
  due(now: number): Unit[] {
    if (now < this.#nextAlarm) return [];
    const due: Unit[] = [];
    this.#nextAlarm = Number.POSITIVE_INFINITY;
    for (const [unit, at] of this.#alarms) {
      if (at <= now) due.push(unit);
      else this.#nextAlarm = Math.min(this.#nextAlarm, at);
    }
    for (const unit of due) this.#alarms.delete(unit);
    return due;
  }

  take(now: number): Job | undefined {
    for (let next = this.#shift(); next; next = this.#shift()) {
      const [unit, action] = next;
      const busy = this.#running.get(subjectOf(action));
      const last = this.#paces.get(paceOf(action));
      const notBefore = last ? last.at + Math.max(last.waitMs, action.gapMs ?? 0) : 0;
      if (busy) busy.blocked.add(unit);
      else if (now < notBefore) this.wake(unit, notBefore);
      else {
        const job = { unit, action, startedAt: now, blocked: new Set<Unit>() };
        this.#running.set(subjectOf(action), job);
        return job;
      }
    }
    return undefined;
  }

  /** Gives the units that must be planned again. */
  finish({ unit, action, startedAt, blocked }: Job, outcome: Outcome, now: number): Unit[] {
    this.#running.delete(subjectOf(action));
    const pace = paceOf(action);
    const last = this.#paces.get(pace);
    if (outcome !== "done") {
      // Writes that were in flight together fail together, and count once.
      const failures = last?.failures && startedAt < last.at ? last.failures : (last?.failures ?? 0) + 1;
      // A conflict has been answered by a fresh read, so only a run of them is slowed.
      const doublings = outcome === "stale" ? failures - 4 : failures;
      const waitMs = doublings < 0 ? 0 : Math.min(MOST_BACKOFF_MS, 50 * 2 ** doublings);
      this.#paces.set(pace, { at: now, failures, waitMs });
    } else if (action.gapMs) this.#paces.set(pace, { at: now, failures: 0, waitMs: 0 });
    else this.#paces.delete(pace);
    return [unit, ...blocked];
  }

  /** Forgets the pace of objects that are long gone or quiet. */
  sweep(now: number): void {
    for (const [pace, { at }] of this.#paces) if (now > at + PACE_KEPT_MS) this.#paces.delete(pace);
  }

  #shift(): [Unit, Action] | undefined {
    for (const [lane, units] of this.#lanes) {
      this.#lanes.delete(lane);
      this.#lanes.set(lane, units);
      for (const [unit, actions] of units) {
        const action = actions.shift() as Action;
        if (actions.length === 0) this.#withdraw(unit, lane);
        return [unit, action];
      }
    }
    return undefined;
  }

  #withdraw(unit: Unit, lane: string): void {
    const units = this.#lanes.get(lane);
    if (units?.delete(unit) && units.size === 0) this.#lanes.delete(lane);
    const others = this.#lanesOf.get(unit)?.filter((each) => each !== lane) ?? [];
    if (others.length > 0) this.#lanesOf.set(unit, others);
    else this.#lanesOf.delete(unit);
  }
}
