#!/usr/bin/env node
// The installed command. On an older Node it moves to the toolchain's.
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { fail, handOver } from "./hand-over.js";
import { ROOT } from "./paths.js";
import { ensureToolchain, tool } from "./toolchain.js";

const CLI = join(ROOT, "dist/cli.js");

if (Number.parseInt(process.versions.node, 10) >= 24) await import(pathToFileURL(CLI).href);
else {
  process.exitCode = await ensureToolchain()
    .then(() => handOver(tool("node"), [CLI, ...process.argv.slice(2)]))
    .catch(fail);
}
