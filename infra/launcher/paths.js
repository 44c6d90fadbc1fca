import { createRequire } from "node:module";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";

/** The checkout or the installed package, whether this code runs from its source or from a bundle. */
export const ROOT = dirname(createRequire(import.meta.url).resolve("#package"));

export const CACHE = resolve(
  process.env.BERTH_CACHE_DIR || join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "berth"),
);
