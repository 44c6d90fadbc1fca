import { expect, test } from "vitest";
import { parseCron, spellAt } from "./schedule.ts";

const at = (time: string) => Date.parse(`2030-${time}Z`);
const evenings = { activePeriod: { timezone: "America/New_York", startCron: "0 18 * * *", duration: "2h" } };

test.each([
  [evenings, "01-10T22:58:29", false],
  [evenings, "01-10T22:58:30", true],
  [evenings, "01-11T00:59:59", true],
  [evenings, "01-11T01:00:00", false],
  [evenings, "07-10T22:00:00", true],
  [{ ...evenings, between: { start: "2030-02-01T00:00:00Z" } }, "01-10T23:00:00", false],
  [{ between: { end: "2030-01-01T01:00:00+01:00" } }, "01-01T00:00:01", false],
  [{ activePeriod: { startCron: "0 18 * * *" } }, "01-10T03:00:00", true],
  [{ activePeriod: { startCron: "0 0 30 2 *", duration: "1h" } }, "03-01T00:00:00", false],
])("%j at %s: %s", (schedule, time, active) => {
  const spell = spellAt(schedule, at(time));
  expect(spell.active).toBe(active);
  expect(spell.until).toBeGreaterThan(at(time));
});

test.each([
  ["@midnight", "01-02T00:00:00"],
  ["@every 2h", "01-01T02:00:00"],
  ["5/20 * ? * *", "01-01T00:05:00"],
  ["0 0 15 * FRI", "01-04T00:00:00"],
])("%s next starts at %s", (cron, time) => expect(parseCron(cron)(at("01-01T00:00:00"))).toBe(at(time)));

test.each(["* * * * * *", "61 * * * *", "@often", "2030-01-01T00:00:00"])("%s is refused", (cron) => {
  expect(() => parseCron(cron)).toThrow();
});
