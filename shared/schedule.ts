import { Cron } from "croner";
import { parseDuration } from "./duration.ts";
import type { Schedule } from "./resources/autoscaler.ts";

/** A period starts this much early, so that its servers are Ready on time. */
const HEAD_START_MS = 90_000;

/** The first start after a moment, if there is one. */
type NextStart = (after: number) => number | undefined;

/** Throws unless it is an IANA name. */
export function parseTimezone(name: string | undefined): string {
  const timeZone = !name || name === "Local" ? "UTC" : name;
  return new Intl.DateTimeFormat("en", { timeZone }).resolvedOptions().timeZone;
}

/** Five fields, or a descriptor such as `@daily` or `@every 2h`. Throws, naming what is wrong. */
export function parseCron(text: string, timezone = "UTC"): NextStart {
  if (text.includes("TZ=")) throw new Error("must not name a time zone: use activePeriod.timezone");
  if (text.startsWith("@every ")) {
    const step = Math.max(parseDuration(text.slice("@every ".length)), 1000);
    return (after) => (Math.floor(after / step) + 1) * step;
  }
  const pattern = text.replaceAll("?", "*");
  if (!/^\s*(@\w+|[^\s:]+(\s+[^\s:]+){4})\s*$/.test(pattern))
    throw new Error("must have five fields, such as 0 18 * * 5");
  const cron = new Cron(pattern, { timezone, sloppyRanges: true });
  return (after) => cron.nextRun(new Date(after))?.getTime();
}

export interface Spell {
  active: boolean;
  /** When that may next change. */
  until: number;
}

function periodAt({ activePeriod }: Schedule, now: number): Spell {
  if (!activePeriod?.startCron || !activePeriod.duration) return { active: true, until: Infinity };
  const duration = parseDuration(activePeriod.duration);
  const nextStart = parseCron(activePeriod.startCron, parseTimezone(activePeriod.timezone));
  const start = nextStart(Math.max(now - duration, 0)) ?? Infinity;
  const opens = start - HEAD_START_MS;
  return now < opens ? { active: false, until: opens } : { active: true, until: start + duration };
}

/** Whether a schedule's policy applies at `now`. Throws if the schedule cannot be read. */
export function spellAt(schedule: Schedule, now: number): Spell {
  const { start, end } = schedule.between ?? {};
  const [from, to] = [start ? Date.parse(start) : -Infinity, end ? Date.parse(end) : Infinity];
  if (Number.isNaN(from) || Number.isNaN(to)) throw new Error("between must hold RFC 3339 times");
  if (now < from) return { active: false, until: from };
  if (now >= to) return { active: false, until: Infinity };
  const { active, until } = periodAt(schedule, now);
  return { active, until: Math.min(until, to) };
}
