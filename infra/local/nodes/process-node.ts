import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Ref } from "../../../shared/kube/objects.ts";
import { messageOf } from "../../../shared/log.ts";
import { build } from "../../launcher/build.js";
import type { Access } from "../access.ts";
import { cached } from "../cache.ts";
import { LOOPBACK } from "../ports.ts";
import { startNodeSet } from "./node-set.ts";
import { type Argv, type Machine, ProcessPod } from "./process-pod.ts";

export const PROCESS_NODE = "local";
const EXAMPLE_IMAGE = "berth-example-game";

export interface ProcessNodeOptions {
  /** Its `logs` folder gets each container's output. */
  dir: string;
  /** The shell command that stands for each image. One named without a tag stands for every tag. */
  commands?: ReadonlyMap<string, string>;
  namespace?: string;
  warn(line: string): void;
}

/** The folder of the bundled sidecar and example game. */
export function bundlePrograms(): Promise<string> {
  const sources = [
    "{sidecar,shared}/**/*.*",
    "infra/{connect,examples,images,launcher}/*.{ts,js}",
    "infra/cli/sidecar.ts",
  ];
  return cached("programs", sources, async (into) => {
    await build(into, ["sidecar", "game"]);
    writeFileSync(join(into, "package.json"), JSON.stringify({ type: "module" }));
  });
}

/** A node that is this machine: it runs each game server pod as the real sidecar and a local command. */
export async function startProcessNode(cluster: Access, { dir, commands, namespace, warn }: ProcessNodeOptions) {
  const programs = await bundlePrograms();
  mkdirSync(join(dir, "logs"), { recursive: true, mode: 0o700 });
  const machine: Machine = {
    cluster,
    dir,
    warn,
    sidecar: [process.execPath, "--max-semi-space-size=1", join(programs, "sidecar.js")],
    commandFor(image): Argv | undefined {
      const untagged = image.replace(/(:[\w.-]+)?(@.*)?$/, "");
      const command = commands?.get(image) ?? commands?.get(untagged);
      // The trap keeps the shell waiting while the game handles SIGTERM. The pod's arguments never pass for shell text.
      if (command) return ["/bin/sh", "-c", `trap : TERM; ${command.trim()} "$@"`, "sh"];
      return untagged === EXAMPLE_IMAGE ? [process.execPath, join(programs, "game.js")] : undefined;
    },
  };
  const pods = new Map<string, ProcessPod>();
  const { stop } = await startNodeSet(cluster.kube, {
    name: PROCESS_NODE,
    nodes: [{ name: PROCESS_NODE, address: LOOPBACK, pods: 250 }],
    namespace,
    run(pod, _node, publish) {
      const key = `${pod.metadata.namespace}/${pod.metadata.name}`;
      const running = new ProcessPod(machine, pod, publish);
      pods.set(key, running);
      return {
        async terminate(graceSeconds) {
          await running.terminate(graceSeconds);
          if (pods.get(key) === running) pods.delete(key);
        },
      };
    },
    onError: (error) => warn(messageOf(error)),
  });
  /** The process of a running container. */
  const child = (pod: Ref, container: string) => pods.get(`${pod.namespace}/${pod.name}`)?.child(container);
  return { child, stop };
}
