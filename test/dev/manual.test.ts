import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, globSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { ROOT } from "../../infra/launcher/paths.js";
import { output } from "../../infra/local/processes.ts";
import { eventually } from "../support/index.ts";

const read = (page) => readFileSync(join(ROOT, page), "utf8");
const commandsOf = (page) =>
  [...read(page).matchAll(/```sh\n(.*?)```/gs)]
    .flatMap(([, block]) => block.trim().split("\n"))
    .map((line) => line.replace(/\s+#.*/, ""));

/** A folder of the checkout, with the files that a reader is expected to bring. */
function readersFolder() {
  mkdirSync(join(ROOT, ".berth"), { recursive: true });
  const folder = mkdtempSync(join(ROOT, ".berth/reader-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const fleet = read("infra/examples/fleet.yaml");
  writeFileSync(
    join(folder, "fleet.yaml"),
    fleet.replace("image: berth-example-game", "image: registry.example.com/my-game"),
  );
  mkdirSync(join(folder, "build"));
  writeFileSync(join(folder, "build/server"), `#!/bin/sh\nexec node '${ROOT}/infra/examples/game.ts'\n`, {
    mode: 0o755,
  });
  return folder;
}

test("the commands of the README and the first page work as written", { timeout: 300_000 }, async () => {
  const cwd = readersFolder();
  // `npm test` is what is running.
  const commands = new Set([...commandsOf("README.md"), ...commandsOf("docs/getting-started.md")]);
  commands.delete("npm test");
  const starts = [...commands].filter((command) => command.startsWith("npm start"));
  const others = [...commands].filter((command) => !starts.includes(command));
  expect([starts.length, others.length]).toEqual([2, 2]);

  for (const start of starts) {
    const child = spawn("sh", ["-c", `exec ${start}`], { cwd, detached: true });
    const exited = once(child, "close");
    let said = "";
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (said += text));
    try {
      await eventually(() => expect(said).toContain("Ctrl-C"), 100_000);
      // Other tests start clusters too, so these are told which one is meant.
      const { allocators, token } = JSON.parse(readFileSync(/Addresses are in (.*), and logs/.exec(said)[1], "utf8"));
      const env = { ...process.env, BERTH_URL: allocators[0], BERTH_TOKEN: token };
      for (const command of others) {
        await eventually(async () =>
          expect(await output("sh", ["-c", command], { cwd, env })).toMatch(/^(?!>).*example/m),
        );
      }
    } finally {
      process.kill(-child.pid, "SIGINT");
      await exited;
    }
  }
});

test("every link between the pages leads to a file, and to a heading in it", () => {
  const slug = (heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-");
  const broken = globSync(["README.md", "docs/*.md"], { cwd: ROOT }).flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].flatMap(([link, file, anchor]) => {
      const target = file ? join(dirname(page), file) : page;
      const headings = () => [...read(target).matchAll(/^#+ (.*)/gm)].map(([, heading]) => slug(heading));
      return existsSync(join(ROOT, target)) && (!anchor || headings().includes(anchor)) ? [] : `${page} ${link}`;
    }),
  );
  expect(broken).toEqual([]);
});
