import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { ROOT } from "../../infra/launcher/paths.js";
import { output } from "../../infra/local/processes.ts";
import { startCluster } from "../support/cluster.ts";
import { eventually, fleet, serverSpec } from "../support/index.ts";

const home = mkdtempSync(join(tmpdir(), "berth dev's "));
afterAll(() => rmSync(home, { recursive: true, force: true }));

function dev(args, env = {}) {
  const child = spawn(process.execPath, [join(ROOT, "infra/cli/main.ts"), "dev", ...args], {
    cwd: home,
    env: { ...process.env, ...env },
  });
  const said = { out: "", errors: "" };
  child.stdout.on("data", (text) => (said.out += text));
  child.stderr.on("data", (text) => (said.errors += text));
  const exited = once(child, "close").then(([status]) => status);
  onTestFinished(() => child.kill() && exited);
  async function ready(dir) {
    await eventually(() => expect(said.out.includes("Ctrl-C") || child.exitCode !== null).toBe(true), 100_000);
    expect(said.out, said.errors).toContain("Berth is ready");
    const file = JSON.parse(readFileSync(join(home, dir, "dev.json"), "utf8"));
    const own = ["--kubeconfig", file.kubeconfig, "--cache-dir", join(home, "kubectl")];
    return { ...file, run: (...words) => output(file.kubectl, [...own, ...words]) };
  }
  async function failure() {
    await eventually(() => expect(child.exitCode, said.out).not.toBeNull());
    expect(await exited).toBe(1);
    return said.errors;
  }
  return { child, said, exited, ready, failure };
}

async function liveProcesses() {
  const rows = (await output("ps", ["-A", "-o", "pid=,ppid=,stat="])).trim().split("\n");
  return rows.map((row) => row.trim().split(/\s+/)).filter(([, , state]) => !state.startsWith("Z"));
}

async function descendantsOf(pid) {
  const all = await liveProcesses();
  const family = new Set([String(pid)]);
  for (const member of family) for (const [child, parent] of all) if (parent === member) family.add(child);
  return family;
}

function file(name, content) {
  writeFileSync(join(home, name), content);
  return name;
}

test("runs the example, stops whole at Ctrl-C, and keeps its fleets over a restart", { timeout: 240_000 }, async () => {
  const first = dev(["--dir", "state", "--isolates", "2"]);
  const { allocators, run } = await first.ready("state");
  expect(first.said.out).toMatch(/3 Ready game servers.*Allocated example-.*answered "hello"/s);
  expect(new Set(allocators).size).toBe(2);
  expect(statSync(join(home, "state/dev.json")).mode & 0o777).toBe(0o600);

  const pasted = first.said.out.split("\n").filter((line) => line.startsWith("  ") && !line.includes("scale"));
  const env = { ...process.env, KUBECACHEDIR: join(home, "kubectl") };
  const answers = await Promise.all(pasted.map((command) => output("sh", ["-c", command], { env })));
  expect(answers).toEqual(
    ["gameServerName", "example-", "state: Allocated"].map((text) => expect.stringContaining(text)),
  );

  const twin = dev(["--dir", "state"]);
  expect(await twin.failure()).toMatch(/^berth: .*state is in use by process \d+: choose another --dir\n$/);

  await run("scale", "fleet", "example", "--replicas", "1");
  const family = await descendantsOf(first.child.pid);
  expect(family.size).toBeGreaterThan(10);
  first.child.kill("SIGINT");
  expect(await first.exited).toBe(0);
  expect((await liveProcesses()).filter(([pid]) => family.has(pid))).toEqual([]);
  expect(existsSync(join(home, "state/dev.json"))).toBe(false);
  expect(first.said.errors).toBe("");

  const own = fleet("studio", "own", { server: serverSpec({}, "studio/game:7") });
  const saved = file("own.yaml", `\uFEFF---\n---\n${stringify(own)}`.replaceAll("\n", "\r\n"));
  const command = `'${process.execPath}' '${join(ROOT, "infra/examples/game.ts")}'`;
  const second = dev(["--dir", "state", "-f", saved, "--run", `studio/game=${command}`]);
  const again = await second.ready("state");
  const columns = 'jsonpath={range .items[*]}{.metadata.labels.agones\\.dev/fleet}={.status.state}{" "}{end}';
  await eventually(async () =>
    expect(await again.run("get", "gs", "-A", "-o", columns)).toBe("example=Ready own=Ready "),
  );

  // A second one joins that cluster, and its manifest is refused.
  const wrong = file(
    "wrong.yaml",
    stringify(fleet("default", "wrong", { server: { ports: [{ containerPort: 1, hostPort: 1 }] } })),
  );
  const guest = dev(["--kubeconfig", again.kubeconfig, "--bare", "-f", wrong]);
  expect(await guest.failure()).toMatch(/^berth: wrong\.yaml: .*hostPort.*\n$/);

  expect(await again.run("get", "mutatingwebhookconfigurations")).toContain("berth-dev");

  const survivors = await descendantsOf(second.child.pid);
  second.child.kill("SIGKILL");
  await eventually(async () => expect((await liveProcesses()).filter(([pid]) => survivors.has(pid))).toEqual([]));
});

test("it joins a cluster whose API server calls only Endpoints, and leaves no broken route there", async () => {
  const cluster = await startCluster({ controllers: false, apiServerFlags: { "enable-aggregator-routing": "true" } });
  onTestFinished(cluster.stop);
  const guest = dev(["--kubeconfig", cluster.kubeconfig, "--bare"]);
  await eventually(() => expect(guest.said.out, guest.said.errors).toContain("Berth is ready"));
  expect(guest.said.errors).toContain("GameServerAllocation is off");
  expect(await cluster.kubectl(["get", "apiservices"])).not.toContain("v1.allocation.agones.dev");
  guest.child.kill("SIGINT");
  await guest.exited;
});

const busy = createServer();
await once(busy.listen(0, "127.0.0.1"), "listening");
afterAll(() => busy.close());

test.each([
  { mistake: "a busy port", args: ["--port", `${busy.address().port}`], line: /port \d+ is busy/ },
  { mistake: "a missing file", args: ["-f", "absent.yaml"], line: /cannot read absent\.yaml/ },
  { mistake: "broken YAML", args: ["-f", file("broken.yaml", "kind: Fleet\n  x: [")], line: /broken\.yaml:\d+: / },
  { mistake: "an image without a command", args: ["--run", "game"], line: /IMAGE=COMMAND/ },
  { mistake: "no isolates", args: ["--isolates", "0"], line: /from 1 to 64/ },
  { mistake: "a wrong setting", args: [], env: { TICK_SECONDS: "soon" }, line: /TICK_SECONDS: must be a whole number/ },
  { mistake: "a file as its folder", args: ["--dir", file("plain", "")], line: /cannot keep state in .*plain/ },
])("$mistake gets one clear line", async ({ args, env, line }) => {
  const errors = await dev(args, env).failure();
  expect(errors.trimEnd().split("\n")).toEqual([expect.stringMatching(line)]);
});
