import { appendFileSync } from "node:fs";
import { cpus } from "node:os";
import { Command, Option } from "commander";
import { startSimulatedNodes } from "../../infra/local/nodes/simulated.ts";
import { messageOf } from "../../shared/log.ts";
import { type Figures, percentile } from "./meter.ts";
import { awaitCollector } from "./stage.ts";
import { connect, startBerth, type Target } from "./target.ts";
import { WORKLOADS } from "./workloads.ts";

const workloads = new Option("--workload <name...>", "what to run").choices(Object.keys(WORKLOADS));
const options = new Command("npm run bench --")
  .description("Measure an Agones-compatible control plane on simulated nodes. Given no allocator, it starts Berth's.")
  .option("--kubeconfig <file>", "a throwaway cluster with no nodes and no game servers (default: a new one)")
  .option("--allocator <url...>", "the REST endpoints of a control plane that is already running")
  .option("--grpc <address>", "its native gRPC endpoint, without TLS")
  .option("--token <token>", "its bearer token")
  .option("--delay-ms <ms>", "a round trip to add between Berth and the API server", Number, 0)
  .addOption(workloads.default(["main", "joins", "bare-pods"]))
  .option("--rows <pattern>", "only the allocation and rollout rows that match", (text) => new RegExp(text), /./)
  .option("--runs <n>", "how many times to run each, from a new start", Number, 3)
  .option("--json <file>", "append every run's figures to this file, a line each")
  .parse()
  .opts();

const undo: (() => unknown)[] = [];
const defer = (step: () => unknown) => void undo.push(step);
async function cleanUp() {
  for (let step = undo.pop(); step; step = undo.pop()) await step();
}

async function reach(): Promise<Target> {
  const { kubeconfig, allocator, token, grpc, delayMs } = options;
  if (!allocator) return startBerth(defer, kubeconfig, delayMs);
  if (!kubeconfig) throw new Error("--allocator needs --kubeconfig");
  return { kube: await connect(kubeconfig), allocators: allocator, token, grpc };
}

const show = (value: number) => (value >= 100 ? value.toFixed(0) : String(Number(value.toPrecision(3))));
const rows = new Map<string, Figures[]>();

function report(row: string, figures: Figures) {
  rows.set(row, [...(rows.get(row) ?? []), figures]);
  console.error(
    `${row}: ${Object.entries(figures)
      .map(([name, value]) => `${show(value)} ${name}`)
      .join(", ")}`,
  );
  if (options.json) appendFileSync(options.json, `${JSON.stringify({ row, ...figures })}\n`);
}

function printTable() {
  console.log(`\nMedian (least to most) of ${options.runs} runs, on ${cpus().length} cores of ${cpus()[0]?.model}\n`);
  for (const [row, runs] of rows) {
    console.log(row);
    for (const name of new Set(runs.flatMap(Object.keys))) {
      const [least, median, most] = [0, 0.5, 1].map((share) =>
        show(
          percentile(
            runs.map((run) => run[name] ?? 0),
            share,
          ),
        ),
      );
      console.log(`  ${name.padEnd(28)}${median} (${least} to ${most})`);
    }
  }
}

process.on("SIGINT", () => cleanUp().finally(() => process.exit(130)));
process.on("SIGTERM", () => cleanUp().finally(() => process.exit(143)));
try {
  for (let run = 0; run < options.runs; run++) {
    const target = await reach();
    defer((await startSimulatedNodes(target.kube, { count: 50 })).stop);
    await awaitCollector(target.kube);
    for (const name of options.workload)
      await WORKLOADS[name]?.({ target, report, wants: (row) => options.rows.test(row) });
    await cleanUp();
  }
  printTable();
} catch (error) {
  console.error(`bench: ${messageOf(error)}`);
  process.exitCode = 1;
}
await cleanUp();
process.exit();
