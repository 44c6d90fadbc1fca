import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { output } from "../local/processes.ts";

// Stands in for micromamba: it records its arguments and makes the prefix.
const MICROMAMBA = '#!/bin/sh\necho "$@" >>"$BERTH_CACHE_DIR/calls"\n/bin/mkdir -p "$4/bin"\n';
const CHECKSUM = createHash("sha256").update(MICROMAMBA).digest("hex");

/** A machine with an empty cache and no micromamba, whose release page is a local server. */
async function machine({ checksum = CHECKSUM, status = 200 } = {}) {
  const cache = mkdtempSync(join(tmpdir(), "berth-cache-"));
  const server = createServer(({ url }, reply) =>
    reply.writeHead(status).end(url.endsWith(".sha256") ? checksum : MICROMAMBA),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    rmSync(cache, { recursive: true });
  });
  const env = {
    PATH: cache,
    BERTH_CACHE_DIR: cache,
    BERTH_MICROMAMBA_RELEASE: `http://127.0.0.1:${server.address().port}`,
  };
  const run = (call) => {
    const script = `(await import(${JSON.stringify(import.meta.resolve("./toolchain.js"))})).${call}`;
    return output(process.execPath, ["--input-type=module", "--eval", `await ${script}`], { env });
  };
  return { cache, run };
}

test("launchers that start together fetch micromamba and install from conda-forge once", async () => {
  const { cache, run } = await machine();
  await Promise.all([run("ensureToolchain()"), run("ensureToolchain()")]);
  expect(readFileSync(join(cache, "calls"), "utf8")).toMatch(
    /^create .* --override-channels --channel conda-forge .*\n$/,
  );
  await expect(run('tool("etcd")')).rejects.toThrow(/etcd is missing: delete .*toolchain-/);
});

test.each([
  { fault: { checksum: "0".repeat(64) }, message: /does not match its checksum/ },
  { fault: { status: 404 }, message: /cannot download .*status 404.*put micromamba on PATH/ },
])("a bad download is not kept: $fault", async ({ fault, message }) => {
  const { cache, run } = await machine(fault);
  await expect(run("ensureToolchain()")).rejects.toThrow(message);
  expect(existsSync(join(cache, "bin/micromamba"))).toBe(false);
});
