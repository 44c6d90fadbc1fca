import { versionOf } from "../../../shared/kube/objects.ts";
import { LABEL } from "../../../shared/names.ts";
import type { Selector } from "../../../shared/resources/allocation.ts";
import { type Candidate, matches, matchesAny } from "./candidate.ts";

export interface NodeGroup {
  name: string;
  Ready: Set<Candidate>;
  Allocated: Set<Candidate>;
}

interface Entry {
  stored: Candidate;
  /** The server as it will be once this isolate's claims on it are written. */
  projected?: Candidate;
  seenAt: number;
}

export interface Waiter {
  selectors: readonly Selector[];
  wake(): void;
}

const SMALL_FLEET = 256;

const stateOf = ({ status: { state } }: Candidate) => (state === "Ready" || state === "Allocated" ? state : undefined);

/** What this isolate believes of one namespace's allocatable servers. A hint: only a conditional write decides. */
export class Pool {
  readonly #entries = new Map<string, Entry>();
  readonly #fleets = new Map<string | undefined, Set<Candidate>>();
  readonly nodes = new Map<string, NodeGroup>();
  /** Requests that wait for a server, longest first. */
  readonly waiters = new Set<Waiter>();
  /** The reconciler's ranking of nodes, for when the pool holds too little to rank them. */
  steering: readonly string[] = [];

  get size(): number {
    return this.#entries.size;
  }

  stored(name: string): Candidate | undefined {
    return this.#entries.get(name)?.stored;
  }

  /** Takes in what the API server said, unless something newer is known. */
  put(stored: Candidate): void {
    const entry = this.#entries.get(stored.metadata.name);
    if (entry && versionOf(stored) < versionOf(entry.stored)) {
      entry.seenAt = Date.now();
    } else if (entry?.projected) {
      Object.assign(entry, { stored, seenAt: Date.now() });
    } else {
      const isNews = !entry || versionOf(stored) > versionOf(entry.stored);
      this.#replace(entry, { stored, seenAt: Date.now() });
      if (isNews) this.#offer(stored);
    }
  }

  /** Shows `projected` in a server's place; with none, shows it as stored again. */
  project(name: string, projected: Candidate | undefined): void {
    const entry = this.#entries.get(name);
    if (!entry) return;
    this.#replace(entry, { ...entry, projected });
    if (!projected) this.#offer(entry.stored);
  }

  forgetBefore(time: Record<"Ready" | "Allocated", number>): void {
    for (const entry of this.#entries.values()) {
      if (entry.projected || entry.seenAt >= time[stateOf(entry.stored) ?? "Ready"]) continue;
      this.#unindex(entry.stored);
      this.#entries.delete(entry.stored.metadata.name);
    }
  }

  /** The servers of the selector's fleet, if it names one small enough to scan. */
  smallFleet({ matchLabels }: Selector): Iterable<Candidate> | undefined {
    const name = matchLabels?.[LABEL.fleet];
    if (name === undefined) return undefined;
    const fleet = this.#fleets.get(name);
    return !fleet ? [] : fleet.size <= SMALL_FLEET ? fleet : undefined;
  }

  has(selector: Selector): boolean {
    return this.nodes
      .values()
      .some((node) => node[selector.gameServerState].values().some((c) => matches(selector, c)));
  }

  #offer(candidate: Candidate): void {
    for (const waiter of this.waiters) {
      if (!matchesAny(waiter.selectors, candidate)) continue;
      this.waiters.delete(waiter);
      waiter.wake();
      return;
    }
  }

  #replace(old: Entry | undefined, entry: Entry): void {
    if (old) this.#unindex(old.projected ?? old.stored);
    const shown = entry.projected ?? entry.stored;
    const state = stateOf(shown);
    if (state || entry.projected) this.#entries.set(shown.metadata.name, entry);
    else this.#entries.delete(shown.metadata.name);
    if (!state) return;
    const [name, fleet] = [shown.status.nodeName ?? "", shown.metadata.labels?.[LABEL.fleet]];
    const node = this.nodes.get(name) ?? { name, Ready: new Set(), Allocated: new Set() };
    this.nodes.set(name, node);
    node[state].add(shown);
    this.#fleets.set(fleet, (this.#fleets.get(fleet) ?? new Set<Candidate>()).add(shown));
  }

  #unindex(shown: Candidate): void {
    const [node, fleet] = [this.nodes.get(shown.status.nodeName ?? ""), shown.metadata.labels?.[LABEL.fleet]];
    node?.Ready.delete(shown);
    node?.Allocated.delete(shown);
    if (node && node.Ready.size + node.Allocated.size === 0) this.nodes.delete(node.name);
    const members = this.#fleets.get(fleet);
    if (members?.delete(shown) && members.size === 0) this.#fleets.delete(fleet);
  }
}
