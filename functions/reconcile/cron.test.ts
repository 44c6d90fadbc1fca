import { expect, test } from "vitest";
import { runCron } from "./cron.ts";

test.each([
  { rule: "a tick that is relieved is the only one", outcomes: ["stopped"], seconds: 60, calls: 1 },
  { rule: "a spent tick is followed at once", outcomes: ["spent", "spent", "stopped"], seconds: 10, calls: 3 },
  { rule: "but not into the next interval", outcomes: ["spent", "spent", "spent"], seconds: 35, calls: 2 },
  { rule: "nor past the chain's limit", outcomes: Array(99).fill("spent"), seconds: 0, calls: 30 },
])("$rule", async ({ outcomes, seconds, calls }) => {
  let made = 0;
  const host = { settings: { reconcileToken: "token", tickSeconds: 60 }, now: () => made * seconds * 1000 };
  await runCron(host, { fetch: async () => Response.json({ clusters: [{ outcome: outcomes[made++] }] }) });
  expect(made).toBe(calls);
});
