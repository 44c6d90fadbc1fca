import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "../../../infra/launcher/build.js";
import { type Endpoint, HOST_ACCOUNT, requestToken } from "../../../infra/local/access.ts";
import { cached } from "../../../infra/local/cache.ts";
import { freePort, LOOPBACK } from "../../../infra/local/ports.ts";
import { type Child, startChild } from "../../../infra/local/processes.ts";
import { waitFor } from "../../../infra/local/wait.ts";
import type { TestCluster } from "../../support/cluster.ts";
import { HOST_IMAGE } from "../../support/host-image.ts";
import { replaceFile } from "./machines.ts";

function bundleHost(): Promise<string> {
  return cached(
    "host",
    ["{functions,shared}/**/*.*", "infra/{cli,connect,images,launcher}/*.{ts,js}"],
    async (into) => {
      await build(into, ["host"]);
      writeFileSync(join(into, "package.json"), JSON.stringify({ type: "module" }));
    },
  );
}

/** The Node host as its image runs it, in a process of its own and on a clock that can be moved. */
export async function startNodeHost(cluster: TestCluster, via: Endpoint, settings: Record<string, string>) {
  const home = join(cluster.dir, "host");
  const logFile = join(cluster.dir, "logs", "host.log");
  mkdirSync(home);
  writeFileSync(join(home, "ca.crt"), via.ca ?? "");
  writeFileSync(join(home, "skew"), "0");
  const renewToken = async () => replaceFile(join(home, "token"), await requestToken(cluster.kube, HOST_ACCOUNT));
  await renewToken();

  const [port, probePort] = [String(await freePort()), String(await freePort())];
  const env = {
    ...HOST_IMAGE.env,
    ...settings,
    ROLES: "reconciler,autoscaler,allocator",
    ADDRESS: LOOPBACK,
    HTTP_PORT: port,
    GRPC_PORT: port,
    PROBE_PORT: probePort,
    DISABLE_TLS: "true",
    API_TOKENS: cluster.credentials.apiToken,
    KUBERNETES_SERVICE_HOST: LOOPBACK,
    KUBERNETES_SERVICE_PORT: new URL(via.url).port,
    BERTH_SERVICE_ACCOUNT_DIR: home,
    SOAK_SKEW_FILE: join(home, "skew"),
  };
  const args = [
    ...HOST_IMAGE.flags,
    "--import",
    import.meta.resolve("./skewed-clock.js"),
    join(await bundleHost(), "host.js"),
  ];
  const probes = `http://${LOOPBACK}:${probePort}`;
  let child: Child;
  let isUp = false;
  let hasCrashed = false;
  const launch = async () => {
    child = startChild(process.execPath, args, logFile, { env });
    void child.exited.then(() => {
      hasCrashed ||= isUp;
    });
    await waitFor("the Node host", async () => (await fetch(`${probes}/ready`)).ok);
    isUp = true;
  };
  const stop = () => {
    isUp = false;
    return child.kill();
  };
  await launch();
  return {
    url: `http://${LOOPBACK}:${port}`,
    probes,
    pid: () => child.pid as number,
    /** The end of its log, if it ever exited unasked. */
    crash: () => (hasCrashed ? readFileSync(logFile, "utf8").slice(-2000) : undefined),
    renewToken,
    skew(ms: number) {
      replaceFile(join(home, "skew"), String(ms));
      if (isUp) child.signal("SIGUSR2");
    },
    restart: () => stop().then(launch),
    stop,
  };
}
