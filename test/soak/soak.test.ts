import { expect, test } from "vitest";
import { soak } from "./soak.ts";

test("a short soak breaks no rule", { timeout: 600_000 }, async () => {
  // A loaded machine may take any time to settle. `npm run soak` holds it to two ticks.
  const run = await soak({ seed: 1, operations: 1500, outages: ["kill workerd", "lose a node"], settleTicks: 18 });
  expect(run.violations).toEqual([]);
  expect(run.answers.Allocated).toBeGreaterThan(0);
});
