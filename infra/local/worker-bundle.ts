import { readFileSync, writeFileSync } from "node:fs";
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

/** The Worker as `wrangler deploy` would upload it. */
export async function bundleWorker(): Promise<WorkerBundle> {
  const config = join(ROOT, "wrangler.toml");
  const folder = await cached("worker", ["wrangler.toml", "{functions,shared}/**/*.*"], async (into) => {
    const wrangler = join(dirname(createRequire(import.meta.url).resolve("wrangler/package.json")), "bin/wrangler.js");
    // The banner would ask the registry for updates.
    const env = { ...process.env, WRANGLER_SEND_METRICS: "false", WRANGLER_HIDE_BANNER: "true" };
    const upload = join(into, "upload");
    await output(process.execPath, [wrangler, "deploy", "--dry-run", "--config", config, "--outfile", upload], { env });
    const body = readFileSync(upload, "utf8");
    const headers = { "content-type": `multipart/form-data; boundary=${body.slice(2, body.indexOf("\r\n"))}` };
    const form = await new Response(body, { headers }).formData();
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
