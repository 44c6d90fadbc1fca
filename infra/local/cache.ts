import { createHash } from "node:crypto";
import {
  existsSync,
  globSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  utimesSync,
} from "node:fs";
import { join } from "node:path";
import { withLock } from "../launcher/lock.js";
import { CACHE, ROOT } from "../launcher/paths.js";

const BUILT = join(CACHE, "built");
const UNUSED_MS = 7 * 86_400_000;

function forgetUnused() {
  for (const entry of readdirSync(BUILT)) {
    const usedAt = statSync(join(BUILT, entry), { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
    if (Date.now() - usedAt > UNUSED_MS) rmSync(join(BUILT, entry), { recursive: true, force: true });
  }
}

/** The folder that `build` fills from the package's files that match `sources`. It runs once for each content. */
export async function cached(name: string, sources: string[], build: (folder: string) => Promise<unknown>) {
  const hash = createHash("sha256");
  for (const file of globSync(["package.json", ...sources], { cwd: ROOT, exclude: ["**/*.test.ts"] }).sort()) {
    hash.update(`\0${file}\0`).update(readFileSync(join(ROOT, file)));
  }
  const folder = join(BUILT, `${name}-${hash.digest("hex").slice(0, 16)}`);
  await withLock(`${folder}.lock`, async () => {
    if (existsSync(folder)) return utimesSync(folder, new Date(), new Date());
    forgetUnused();
    mkdirSync(`${folder}.part`, { recursive: true });
    await build(`${folder}.part`);
    renameSync(`${folder}.part`, folder);
  });
  return folder;
}
