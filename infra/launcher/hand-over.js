import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { delimiter, join } from "node:path";
import { ROOT } from "./paths.js";
import { TOOLS } from "./toolchain.js";

/**
 * Runs a program in this one's place, with the toolchain first on PATH, and gives its exit status.
 * @param {string} command
 * @param {string[]} args
 * @param {import("node:child_process").SpawnOptions} [options]
 * @returns {Promise<number>}
 */
export async function handOver(command, args, options) {
  const PATH = [TOOLS, join(ROOT, "node_modules/.bin"), process.env.PATH].join(delimiter);
  const child = spawn(command, args, { stdio: "inherit", env: { ...process.env, PATH }, ...options });
  const signals = /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"]);
  /** @param {NodeJS.Signals} signal */
  const forward = (signal) => child.kill(signal);
  for (const signal of signals) process.on(signal, forward);
  const [status, by] = /** @type {[number | null, NodeJS.Signals]} */ (await once(child, "exit"));
  for (const signal of signals) process.off(signal, forward);
  return status ?? 128 + constants.signals[by];
}

/** @param {Error} error */
export function fail(error) {
  console.error(`berth: ${error.message}`);
  return 1;
}
