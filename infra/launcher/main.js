// What each npm script runs. It needs only Node 20, and installs all else first.
import { join } from "node:path";
import { ensureDependencies } from "./dependencies.js";
import { fail, handOver } from "./hand-over.js";
import { ROOT } from "./paths.js";
import { ensureToolchain, tool } from "./toolchain.js";

/** @param {string[]} words */
async function launch([task, ...args]) {
  if (task !== "build") await ensureToolchain();
  await ensureDependencies();
  switch (task) {
    case "build":
      await (await import("./build.js")).buildDist();
      return 0;
    case "berth":
      // npm moves to the package's root, but a user's paths start from where they stood.
      return handOver(tool("node"), [join(ROOT, "infra/cli/main.ts"), ...args], { cwd: process.env.INIT_CWD });
    case "test":
      return handOver("vitest", ["run", ...args]);
    case "run":
      return handOver(args[0] ?? "", args.slice(1));
    default:
      throw new Error(`no such task: ${task}`);
  }
}

process.exitCode = await launch(process.argv.slice(2)).catch(fail);
