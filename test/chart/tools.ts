import { execFile } from "node:child_process";
import { join } from "node:path";
import { ROOT } from "../../infra/launcher/paths.js";
import { tool } from "../../infra/launcher/toolchain.js";
import { output } from "../../infra/local/processes.ts";

export const CHART = join(ROOT, "infra/chart");

export function helmOn(kubeconfig: string) {
  return (...args: string[]) => output(tool("helm"), [...args, "--kubeconfig", kubeconfig, "-n", "agones-system"]);
}

/** Runs the CLI, and gives all that it printed. */
export function berth(...args: string[]): Promise<{ status: number | null; text: string }> {
  return new Promise((resolve) => {
    const child = execFile(process.execPath, [join(ROOT, "infra/cli/main.ts"), ...args], (_error, out, errors) =>
      resolve({ status: child.exitCode, text: out + errors }),
    );
  });
}
