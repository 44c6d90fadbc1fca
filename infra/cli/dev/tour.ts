import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Kube } from "../../../shared/kube/client.ts";
import { FLEETS, GAME_SERVERS } from "../../../shared/kube/kinds.ts";
import { parseManifests } from "../../../shared/manifests.ts";
import { LABEL } from "../../../shared/names.ts";
import { ROOT } from "../../launcher/paths.js";
import type { Manifest } from "../../local/chart.ts";
import { put } from "../../local/install.ts";
import { exchange } from "../../local/udp.ts";
import { waitFor } from "../../local/wait.ts";

/** What dev.json holds. */
export interface DevFile {
  kubeconfig: string;
  kubectl: string;
  allocators: string[];
  token: string;
}

export const EXAMPLE = { namespace: "default", name: "example" };
const EXAMPLES = join(ROOT, "infra/examples");

const quote = (text: string) => (/^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);
const requestFor = ({ namespace, name }: typeof EXAMPLE) =>
  JSON.stringify({ namespace, gameServerSelectors: [{ matchLabels: { [LABEL.fleet]: name } }] });

/** Brings the example fleet to Ready, allocates one server through the Worker, and speaks to its game. */
export async function playExample(kube: Kube, { allocators, token }: DevFile, say: (line: string) => void) {
  const [fleet] = parseManifests(readFileSync(join(EXAMPLES, "fleet.yaml")), "fleet.yaml");
  await put(kube, { ...fleet, metadata: EXAMPLE } as Manifest, "keep");
  const replicas = (await kube.get(FLEETS, EXAMPLE))?.spec.replicas;
  if (!replicas) return;
  const query = { namespace: EXAMPLE.namespace, labelSelector: `${LABEL.fleet}=${EXAMPLE.name}` };
  // A kept fleet may have been scaled far up, or be held down by an autoscaler.
  const ready = await waitFor("the example fleet to be Ready", async () => {
    const [{ items }, now] = await Promise.all([kube.list(GAME_SERVERS, query), kube.get(FLEETS, EXAMPLE)]);
    const count = items.filter(({ status }) => status?.state === "Ready").length;
    return count >= Math.min(now?.spec.replicas ?? 0, 3) && count;
  });
  say(`Fleet ${EXAMPLE.name} has ${ready} Ready game servers.`);

  const reply = await fetch(`${allocators[0]}/gameserverallocation`, {
    method: "POST",
    headers: { authorization: `Bearer ${token}` },
    body: requestFor(EXAMPLE),
  });
  if (!reply.ok) throw new Error(`the example's allocation failed: ${await reply.text()}`);
  const { gameServerName, address, ports } = (await reply.json()) as {
    gameServerName: string;
    address: string;
    ports: [{ port: number }];
  };
  say(`Allocated ${gameServerName} at ${address}:${ports[0].port}.`);
  say(`Sent it "hello" over UDP, and it answered ${JSON.stringify(await exchange(address, ports[0].port, "hello"))}.`);
}

/** Commands to paste into another terminal. */
export function suggestions({ kubeconfig, kubectl, allocators, token }: DevFile, fleet?: typeof EXAMPLE): string[] {
  const call = `${quote(kubectl)} --kubeconfig ${quote(kubeconfig)}`;
  const body = fleet ? requestFor(fleet) : JSON.stringify({ namespace: "default" });
  return [
    `curl ${allocators[0]}/gameserverallocation -H 'Authorization: Bearer ${token}' -d ${quote(body)}`,
    `${call} get fleets,gameservers --all-namespaces`,
    ...(fleet ? [`${call} scale fleet ${quote(fleet.name)} --namespace ${quote(fleet.namespace)} --replicas 5`] : []),
    ...(fleet === EXAMPLE ? [`${call} create -o yaml -f ${quote(join(EXAMPLES, "gameserverallocation.yaml"))}`] : []),
  ];
}
