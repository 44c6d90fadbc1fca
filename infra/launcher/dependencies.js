import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { handOver } from "./hand-over.js";
import { withLock } from "./lock.js";
import { ROOT } from "./paths.js";

/** @param {string} folder */
function manifestIn(folder) {
  const file = join(ROOT, folder, "package.json");
  return existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : {};
}

function areInstalled() {
  const { dependencies, devDependencies } = manifestIn(".");
  const pins = Object.entries({ ...dependencies, ...devDependencies });
  return (
    // npm writes this file last.
    existsSync(join(ROOT, "node_modules/.package-lock.json")) &&
    pins.every(([name, version]) => manifestIn(`node_modules/${name}`).version === version)
  );
}

/** Fills a checkout's node_modules, unless it holds every pinned version already. */
export async function ensureDependencies() {
  if (areInstalled()) return;
  await withLock(join(ROOT, ".berth", "install.lock"), async () => {
    if (areInstalled()) return;
    console.error("Installing npm packages.");
    // The npm that called us passes its own flags down, by the environment.
    const undone = ["--global=false", "--location=project", "--dry-run=false", "--include=dev"];
    const args = ["ci", "--ignore-scripts", "--no-audit", "--no-fund", ...undone];
    const status = await handOver("npm", args, { cwd: ROOT, stdio: ["ignore", 2, 2] });
    if (status !== 0) throw new Error("npm could not install the packages: see above");
  });
}
