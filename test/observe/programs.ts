import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

/** One of Debian's programs that conda-forge lacks. Its tests are skipped without it, except under `.ci/run`. */
export function program(name: "chromium" | "prometheus" | "promtool"): string | undefined {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const found = folders.map((folder) => join(folder, name)).find(existsSync);
  if (!found && process.env.BERTH_SKIP_NOTHING) throw new Error(`${name} is not on PATH`);
  return found;
}
