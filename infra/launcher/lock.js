import { mkdirSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout } from "node:timers/promises";

/** @param {unknown} error */
const codeOf = (error) => /** @type {NodeJS.ErrnoException} */ (error).code;

/**
 * Takes the lock at `path`, or gives the id of the live process that holds it. The lock is a symbolic link to that
 * id, which appears whole or not at all.
 * @param {string} path
 * @returns {{ release(): void } | { holder: number }}
 */
export function tryLock(path) {
  mkdirSync(dirname(path), { recursive: true });
  const release = () => rmSync(path, { force: true });
  for (;;) {
    try {
      symlinkSync(String(process.pid), path);
      return { release };
    } catch (error) {
      if (codeOf(error) !== "EEXIST") throw error;
    }
    let holder = 0;
    try {
      holder = Number(readlinkSync(path));
      process.kill(holder, 0);
    } catch (error) {
      if (codeOf(error) === "ESRCH") release();
      if (codeOf(error) === "ESRCH" || codeOf(error) === "ENOENT") continue;
      if (codeOf(error) !== "EPERM") throw error;
    }
    return { holder };
  }
}

/**
 * Runs `work` once no other process does.
 * @template T
 * @param {string} path
 * @param {() => Promise<T>} work
 */
export async function withLock(path, work) {
  for (;;) {
    const lock = tryLock(path);
    if ("release" in lock) return work().finally(lock.release);
    await setTimeout(100);
  }
}
