import { copyFileSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { ROOT } from "../launcher/paths.js";
import { cached } from "./cache.ts";
import { output } from "./processes.ts";

export interface WorkerBundle {
  script: string;
  compatibilityDate: string;
  compatibilityFlags: string[];
}

/** Wrangler writes beside its configuration, and an installed package may be read-only, so it works in `scratch`. */
async function dryRun(scratch: string): Promise<FormData> {
  copyFileSync(join(ROOT, "wrangler.toml"), join(scratch, "wrangler.toml"));
  symlinkSync(join(ROOT, "functions"), join(scratch, "functions"));
  const wrangler = join(dirname(createRequire(import.meta.url).resolve("wrangler/package.json")), "bin/wrangler.js");
  // The banner would ask the registry for updates.
  const quiet = { WRANGLER_SEND_METRICS: "false", WRANGLER_HIDE_BANNER: "true", WRANGLER_LOG_PATH: scratch };
  const args = [wrangler, "deploy", "--dry-run", "--config", "wrangler.toml", "--outfile", "upload"];
  await output(process.execPath, args, { cwd: scratch, env: { ...process.env, ...quiet } });
  const body = readFileSync(join(scratch, "upload"), "utf8");
  const headers = { "content-type": `multipart/form-data; boundary=${body.slice(2, body.indexOf("\r\n"))}` };
  return new Response(body, { headers }).formData();
}

/** The Worker as `wrangler deploy` would upload it. */
export async function bundleWorker(): Promise<WorkerBundle> {
  const folder = await cached("worker", ["wrangler.toml", "{functions,shared}/**/*.*"], async (into) => {
    const scratch = mkdtempSync(join(into, "scratch-"));
    const form = await dryRun(scratch);
    rmSync(scratch, { recursive: true });
    const metadata = JSON.parse(form.get("metadata") as string);
    const bundle: WorkerBundle = {
      script: await (form.get(metadata.main_module) as File).text(),
      compatibilityDate: metadata.compatibility_date,
      compatibilityFlags: metadata.compatibility_flags,
    };
    writeFileSync(join(into, "worker.json"), JSON.stringify(bundle));
  });
  return JSON.parse(readFileSync(join(folder, "worker.json"), "utf8"));
}
