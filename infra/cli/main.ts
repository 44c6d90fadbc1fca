import { Command } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { messageOf } from "../../shared/log.ts";

type Load = () => Promise<{ run(args: string[]): Promise<unknown> }>;

// Each is loaded only when it is run, and parses its own flags.
const COMMANDS: [name: string, about: string, load: Load][] = [
  ["dev", "Run a local cluster with real game servers", () => import("./dev.ts")],
  ["allocate", "Allocate a game server", () => import("./allocate.ts")],
  ["status", "Show fleets, and why any is stuck", () => import("./status.ts")],
  ["sidecar", "Run the SDK server", () => import("./sidecar.ts")],
  ["serve", "Run the Node host", () => import("./serve.ts")],
  ["doctor", "Check a deployment", () => import("./doctor.ts")],
  ["adopt", "Take over a cluster from Agones", () => import("./adopt.ts")],
];

const program = new Command("berth")
  .description(manifest.description)
  .version(manifest.version)
  .helpCommand(false)
  .enablePositionalOptions();

for (const [name, about, load] of COMMANDS) {
  program
    .command(name)
    .description(about)
    .helpOption(false)
    .allowUnknownOption()
    .allowExcessArguments()
    .passThroughOptions()
    .action(async (_options, { args }: Command) => {
      const status = await (await load()).run(args);
      if (typeof status === "number") process.exitCode = status;
    });
}

await program.parseAsync().catch((error) => {
  console.error(
    `berth: ${messageOf(error)
      .trim()
      .replace(/\s*\n\s*/g, " ")}`,
  );
  process.exit(1);
});
