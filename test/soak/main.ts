import { tmpdir } from "node:os";
import { join } from "node:path";
import { Command } from "commander";
import { OUTAGES } from "./faults.ts";
import { measureMemory } from "./memory.ts";
import { measureOverload } from "./overload.ts";
import { soak } from "./soak.ts";

const OUTAGES_A_SEED = 3;
const MOST_SHOWN = 20;

const options = new Command("npm run soak --")
  .description("Run Berth under load and faults, and check its history.")
  .option("--first <seed>", "the first seed", Number, 1)
  .option("--seeds <count>", "how many seeds to run", Number, 20)
  .option("--operations <count>", "the least number of operations for each seed", Number, 5000)
  .option("--memory <minutes>", "in place of the seeds, watch memory under a steady load", Number)
  .option("--overload", "in place of the seeds, offer ten times the load that can be served")
  .parse()
  .opts();

if (options.memory) process.exit((await measureMemory(options.memory)) ? 0 : 1);
if (options.overload) process.exit((await measureOverload()) ? 0 : 1);

const names = Object.keys(OUTAGES) as (keyof typeof OUTAGES)[];
const total = { operations: 0, violations: 0 };
for (let seed = options.first; seed < options.first + options.seeds; seed++) {
  // By turns, so that any three seeds in a row meet every outage.
  const outages = [...names, ...names].slice((seed * OUTAGES_A_SEED) % names.length).slice(0, OUTAGES_A_SEED);
  const evidence = join(tmpdir(), `berth-soak-${seed}-${process.pid}`);
  const onStep = (step: string) => console.error(`${Math.round(process.uptime())} s, seed ${seed}: ${step}`);
  const plan = { seed, outages, operations: options.operations, settleTicks: 2, evidence, onStep };
  const { violations, ...run } = await soak(plan);
  console.log(JSON.stringify({ seed, violations: violations.length, ...run }));
  for (const { rule, detail } of violations.slice(0, MOST_SHOWN)) console.log(`  ${rule}: ${detail}`);
  if (violations.length > 0) console.log(`  the history and the logs are in ${evidence}`);
  total.operations += run.operations;
  total.violations += violations.length;
}
console.log(`${options.seeds} seeds, ${total.operations} operations, ${total.violations} violations`);
process.exit(total.violations > 0 ? 1 : 0);
