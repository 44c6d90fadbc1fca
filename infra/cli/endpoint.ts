import { mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { type Command, InvalidArgumentError } from "commander";
import { CACHE } from "../launcher/paths.js";
import type { DevFile } from "./dev/tour.ts";

/** Holds a link to the dev.json of each running `berth dev`, named by its start and its process. */
const RUNNING = join(CACHE, "running");

export interface Endpoint {
  url: string;
  token?: string;
}

export interface EndpointFlags extends Partial<Endpoint> {
  dir?: string;
}

export function addEndpointFlags(command: Command): Command {
  return command
    .option("--url <url>", "a Worker or Node host (default: BERTH_URL, else the newest running `berth dev`)")
    .option("--token <token>", "its bearer token (default: BERTH_TOKEN, which process lists do not show)")
    .option("--dir <dir>", "the `berth dev` that keeps its state here");
}

export const seconds = (most: number) => (text: string) => {
  if (/^\d+$/.test(text) && Number(text) <= most) return Number(text);
  throw new InvalidArgumentError(`It must be a whole number of seconds, at most ${most}.`);
};

/** Lets the other commands find this `berth dev`. Gives the function that withdraws it. */
export function announce(devFile: string): () => void {
  const link = join(RUNNING, `${Date.now()}-${process.pid}`);
  mkdirSync(RUNNING, { recursive: true, mode: 0o700 });
  symlinkSync(devFile, link);
  return () => rmSync(link, { force: true });
}

function readDevFile(path: string): Endpoint | undefined {
  try {
    const { allocators, token }: DevFile = JSON.parse(readFileSync(path, "utf8"));
    return allocators[0] ? { url: allocators[0], token } : undefined;
  } catch {
    return undefined;
  }
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

function newestRunning(): Endpoint | undefined {
  mkdirSync(RUNNING, { recursive: true, mode: 0o700 });
  for (const name of readdirSync(RUNNING).sort().reverse()) {
    const found = isRunning(Number(name.split("-")[1])) && readDevFile(join(RUNNING, name));
    if (found) return found;
    rmSync(join(RUNNING, name), { force: true });
  }
  return undefined;
}

/** A local cluster's token goes only to that cluster, and BERTH_TOKEN never does. */
export function findEndpoint({ url, token, dir }: EndpointFlags, environment = process.env): Endpoint {
  if (url && dir) throw new Error("give --url or --dir, not both");
  const remote = dir ? undefined : url || environment.BERTH_URL;
  const local = remote ? undefined : dir ? readDevFile(join(dir, "dev.json")) : newestRunning();
  if (remote && !(/^https?:\/\/[^\s@]+$/.test(remote) && URL.canParse(remote))) {
    throw new Error("the URL must start with http:// or https://, and hold no credentials");
  }
  const address = remote || local?.url;
  if (!address) throw new Error(`no \`berth dev\` is running${dir ? ` in ${dir}` : ""}: start one, or give --url`);
  const secret = (token ?? local?.token ?? environment.BERTH_TOKEN)?.trim();
  if (secret && !/^[\x21-\x7e]+$/.test(secret)) throw new Error("the token must be ASCII, without spaces");
  return { url: address.replace(/\/+$/, ""), token: secret };
}
