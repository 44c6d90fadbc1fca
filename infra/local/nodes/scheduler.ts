import type { V1Taint, V1Toleration } from "@kubernetes/client-node";
import { own } from "../../../shared/json.ts";
import type { Node, Pod } from "../../../shared/kube/objects.ts";

interface Place {
  node: Node;
  pods: number;
  ports: Set<string>;
}

function hostPortsOf({ spec }: Pod): string[] {
  return [...(spec.initContainers ?? []), ...spec.containers]
    .flatMap(({ ports }) => ports ?? [])
    .flatMap(({ hostPort, protocol = "TCP" }) => (hostPort ? [`${hostPort}/${protocol}`] : []));
}

function tolerates({ key, operator, value, effect }: V1Toleration, taint: Omit<V1Taint, "timeAdded">): boolean {
  if ((key && key !== taint.key) || (effect && effect !== taint.effect)) return false;
  return operator === "Exists" || (value ?? "") === (taint.value ?? "");
}

function admits({ metadata, spec }: Node, { spec: { nodeSelector = {}, tolerations = [] } }: Pod): boolean {
  return (
    !spec?.unschedulable &&
    Object.entries(nodeSelector).every(([key, value]) => own(metadata.labels, key) === value) &&
    (spec?.taints ?? []).every(
      (taint) => taint.effect === "PreferNoSchedule" || tolerations.some((each) => tolerates(each, taint)),
    )
  );
}

/** Chooses nodes by host ports, room, cordons, taints and node selectors. A pod with a pod affinity is packed. */
export class Scheduler {
  readonly #places = new Map<string, Place>();
  readonly #placed = new Map<string, { place: Place; ports: string[] }>();

  setNode(node: Node) {
    const place = this.#places.get(node.metadata.name);
    if (place) place.node = node;
    else this.#places.set(node.metadata.name, { node, pods: 0, ports: new Set() });
  }

  removeNode(uid: string) {
    for (const [name, { node }] of this.#places) if (node.metadata.uid === uid) this.#places.delete(name);
  }

  node(name: string): Node | undefined {
    return this.#places.get(name)?.node;
  }

  choose(pod: Pod): string | undefined {
    const ports = hostPortsOf(pod);
    const direction = pod.spec.affinity?.podAffinity ? 1 : -1;
    let best: Place | undefined;
    for (const place of this.#places.values()) {
      if (best && (place.pods - best.pods) * direction <= 0) continue;
      const hasRoom = place.pods < Number(place.node.status?.allocatable?.pods);
      if (hasRoom && !ports.some((port) => place.ports.has(port)) && admits(place.node, pod)) best = place;
    }
    return best?.node.metadata.name;
  }

  place(pod: Pod, nodeName: string) {
    const place = this.#places.get(nodeName);
    if (!place || this.#placed.has(pod.metadata.uid)) return;
    const ports = hostPortsOf(pod);
    place.pods++;
    for (const port of ports) place.ports.add(port);
    this.#placed.set(pod.metadata.uid, { place, ports });
  }

  /** Whether the pod held a place. */
  free(uid: string): boolean {
    const held = this.#placed.get(uid);
    if (!held) return false;
    held.place.pods--;
    for (const port of held.ports) held.place.ports.delete(port);
    return this.#placed.delete(uid);
  }
}
