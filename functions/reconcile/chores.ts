import { compare } from "../../shared/int64.ts";
import { stringifyJson } from "../../shared/json.ts";
import type { Kube } from "../../shared/kube/client.ts";
import { LEASES } from "../../shared/kube/kinds.ts";
import { KEY_RECORD } from "../../shared/names.ts";
import type { Server } from "./snapshot/records.ts";

// What the reconciler does for the allocator, which keeps nothing between requests.

/** Up to this many, an allocator reads every candidate and needs no hint. */
const FEW_READY = 64;
const NODES_RANKED = 8;
/** Annotations are limited to 256 kB in all. */
const NAMESPACES_RANKED = 64;

/** For each namespace, the fullest nodes that still have Ready servers. Null where no hint is needed. */
export function packedNodes(servers: Iterable<Server>): string | null {
  const namespaces = new Map<string, { ready: number; nodes: Map<string, { Ready: number; Allocated: number }> }>();
  let ready = 0;
  for (const { metadata, state, nodeName, leaving } of servers) {
    if (leaving || !nodeName || (state !== "Ready" && state !== "Allocated")) continue;
    const namespace = namespaces.get(metadata.namespace ?? "") ?? { ready: 0, nodes: new Map() };
    const node = namespace.nodes.get(nodeName) ?? { Ready: 0, Allocated: 0 };
    namespaces.set(metadata.namespace ?? "", namespace);
    namespace.nodes.set(nodeName, node);
    node[state]++;
    if (state !== "Ready") continue;
    namespace.ready++;
    ready++;
  }
  if (ready <= FEW_READY) return null;
  const largest = [...namespaces].filter(([, each]) => each.ready > 0);
  largest.sort(([nameA, a], [nameB, b]) => b.ready - a.ready || compare(nameA, nameB));
  const ranked = largest.slice(0, NAMESPACES_RANKED).map(([namespace, { nodes }]) => {
    const open = [...nodes].filter(([, node]) => node.Ready > 0);
    open.sort(([nameA, a], [nameB, b]) => b.Allocated - a.Allocated || b.Ready - a.Ready || compare(nameA, nameB));
    return [namespace, open.slice(0, NODES_RANKED).map(([name]) => name)];
  });
  return stringifyJson(Object.fromEntries(ranked));
}

/** Deletes the idempotency records whose time is up. */
export async function expireKeys(kube: Kube, namespace: string, now: number): Promise<void> {
  const labelSelector = `${KEY_RECORD.kind}=${KEY_RECORD.value},${KEY_RECORD.expires}<${Math.floor(now / 1000)}`;
  const { items } = await kube.page(LEASES, { namespace, labelSelector, limit: 1 });
  if (items.length === 0) return;
  const collection = `/apis/${LEASES.apiVersion}/namespaces/${encodeURIComponent(namespace)}/${LEASES.plural}`;
  await kube.request({ method: "DELETE", path: `${collection}?${new URLSearchParams({ labelSelector })}` });
}
