import { type ChildProcess, execFile, type SpawnOptions, spawn } from "node:child_process";
import { subscribe } from "node:diagnostics_channel";
import { once } from "node:events";
import { closeSync, openSync, readFileSync } from "node:fs";
import type { Socket } from "node:net";
import { constants } from "node:os";
import { basename } from "node:path";
import { stripVTControlCharacters as plain } from "node:util";

export interface Child {
  pid: number | undefined;
  /** Its exit status, as a shell reports it: 128 plus the signal, or 127 if it never started. */
  exited: Promise<number>;
  /** Signals it and all that it started. */
  signal(signal: NodeJS.Signals): void;
  kill(): Promise<number>;
  lastWords(): string;
}

const groups = new Set<number>();
const adopted = new Set<number>();
let reaper: ChildProcess | undefined;

function signalGroup(pid: number, signal: NodeJS.Signals) {
  try {
    process.kill(-pid, signal);
  } catch {
    // All of the group has exited.
  }
}

/** Kills at once. Awaiting it also collects the last of them, where no init process would. */
export async function killChildren() {
  for (const pid of groups) signalGroup(pid, "SIGKILL");
  groups.clear();
  reaper?.ref();
  if (reaper?.kill("SIGKILL")) await once(reaper, "exit");
}

/** No handler runs when this process is killed outright, so a shell waits for our pipe to close and cleans up. */
function tellReaper() {
  if (!reaper) {
    const script = 'while read -r line; do ids=$line; done; [ -z "$ids" ] || kill -s KILL -- $ids';
    reaper = spawn("/bin/sh", ["-c", script], { detached: true, stdio: ["pipe", "ignore", "ignore"] });
    reaper.unref();
    (reaper.stdin as Socket).unref().on("error", () => {});
    process.on("exit", killChildren);
  }
  reaper.stdin?.write(`${[...[...groups].map((pid) => -pid), ...adopted].join(" ")}\n`);
}

/** Sees to it that a program which a library starts does not outlive this process either. */
export function adoptEvery(program: string) {
  subscribe("child_process", (message) => {
    const child = (message as { process: ChildProcess }).process;
    child.once("spawn", () => {
      const { pid, spawnfile } = child;
      if (!pid || basename(spawnfile) !== program) return;
      adopted.add(pid);
      tellReaper();
      child.once("exit", () => {
        adopted.delete(pid);
        tellReaper();
      });
    });
  });
}

/** Starts a program that writes to `logFile` and never outlives this process. */
export function startChild(command: string, args: string[], logFile: string, options: SpawnOptions = {}): Child {
  const log = openSync(logFile, "a", 0o600);
  const child = spawn(command, args, { ...options, detached: true, stdio: ["ignore", log, log] });
  closeSync(log);
  const { pid } = child;
  if (pid) groups.add(pid);
  tellReaper();
  let failure = "";
  const signal = (name: NodeJS.Signals) => {
    if (pid && groups.has(pid)) signalGroup(pid, name);
  };
  const exited = new Promise<number>((resolve) => {
    child.on("error", (error) => {
      failure = error.message;
      resolve(127);
    });
    child.on("exit", (status, by) => {
      signal("SIGKILL");
      groups.delete(pid ?? 0);
      tellReaper();
      resolve(status ?? 128 + constants.signals[by ?? "SIGKILL"]);
    });
  });
  return {
    pid,
    exited,
    signal,
    kill() {
      signal("SIGKILL");
      return exited;
    },
    lastWords: () => failure || (readFileSync(logFile, "utf8").trim().split("\n").at(-1) ?? ""),
  };
}

/** Runs a program to its end and gives its output. A failure throws what it said. */
export function output(
  command: string,
  args: string[],
  { input, ...options }: { input?: string; cwd?: string; env?: NodeJS.ProcessEnv } = {},
): Promise<string> {
  return new Promise((resolve, reject) => {
    const child = execFile(command, args, { ...options, maxBuffer: 2 ** 28 }, (error, stdout, stderr) =>
      error ? reject(new Error(plain(stderr).trim() || `${basename(command)}: ${error.message}`)) : resolve(stdout),
    );
    child.stdin?.on("error", () => {}).end(input);
  });
}
