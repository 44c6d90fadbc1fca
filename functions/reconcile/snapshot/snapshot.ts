import { stringifyJson } from "../../../shared/json.ts";
import { AUTOSCALERS, FLEETS, GAME_SERVERS, type Kind, NODES, PODS, SETS } from "../../../shared/kube/kinds.ts";
import type { Meta, Node, Pod, Stored } from "../../../shared/kube/objects.ts";
import type { FleetAutoscaler } from "../../../shared/resources/autoscaler.ts";
import type { Fleet, GameServerSet } from "../../../shared/resources/fleet.ts";
import type { GameServer } from "../../../shared/resources/gameserver.ts";
import type { Clock } from "../../../shared/time.ts";
import { storedSerial } from "../naming.ts";
import { Census } from "./census.ts";
import { PortUse } from "./ports.ts";
import {
  controllerOf,
  type GameNode,
  type GamePod,
  keyOf,
  type Server,
  slimNode,
  slimPod,
  slimServer,
  type Templated,
  withMeaning,
} from "./records.ts";
import { Table, type TableRules } from "./table.ts";

interface SnapshotListener {
  /** Something became dirty. */
  changed(): void;
  serverChanged(before: Server | undefined, after: Server | undefined): void;
  unreadable(kind: Kind<Stored>, metadata: Meta, error: unknown): void;
}

class Index {
  readonly #groups = new Map<string, Set<string>>();

  of(group: string): string[] {
    return [...(this.#groups.get(group) ?? [])];
  }

  move(key: string, from: string | undefined, to: string | undefined): void {
    if (from === to) return;
    if (from && this.#groups.get(from)?.delete(key) && this.#groups.get(from)?.size === 0) this.#groups.delete(from);
    if (to) this.#groups.set(to, (this.#groups.get(to) ?? new Set<string>()).add(key));
  }
}

/** A family is planned as one: a fleet with its sets and autoscalers, under the fleet's key, or a set that has none. */
function familyOfSet({ metadata }: GameServerSet): string {
  const owner = controllerOf(metadata, "Fleet");
  return owner ? keyOf({ namespace: metadata.namespace, name: owner.name }) : `set:${keyOf(metadata)}`;
}

function familyOfAutoscaler({ metadata, spec }: FleetAutoscaler): string {
  return keyOf({ namespace: metadata.namespace, name: spec?.fleetName });
}

const nodeKey = (name: string) => keyOf({ name });

/** What a tick knows of the cluster, and what has changed since it was last planned. */
export class Snapshot {
  readonly servers: Table<GameServer, Server>;
  readonly pods: Table<Pod, GamePod>;
  readonly nodes: Table<Node, GameNode>;
  readonly sets: Table<GameServerSet, Templated<GameServerSet>>;
  readonly fleets: Table<Fleet, Templated<Fleet>>;
  readonly autoscalers: Table<FleetAutoscaler, FleetAutoscaler>;
  readonly ports = new PortUse();
  /** The Ready and Allocated servers on each node. */
  readonly nodeLoad = new Map<string, number>();
  readonly dirtyServers = new Set<string>();
  readonly dirtyFamilies = new Set<string>();
  readonly #censuses = new Map<string, Census>();
  readonly #setsByFamily = new Index();
  readonly #autoscalersByFamily = new Index();
  readonly #podsByNode = new Index();
  readonly #listener: SnapshotListener;

  constructor(now: Clock, listener: SnapshotListener) {
    this.#listener = listener;
    const table = <Full extends Stored, Slim extends Stored>(
      kind: Kind<Full>,
      project: TableRules<Full, Slim>["project"],
      changed: TableRules<Full, Slim>["changed"],
    ) =>
      new Table<Full, Slim>(kind, {
        project,
        changed: (key, before, after) => {
          changed.call(this, key, before, after);
          listener.changed();
        },
        unreadable: (metadata, error) => listener.unreadable(kind, metadata, error),
      });
    this.servers = table(GAME_SERVERS, slimServer, this.#serverChanged);
    this.pods = table(PODS, (pod, before) => slimPod(pod, before, now()), this.#podChanged);
    this.nodes = table(NODES, slimNode, this.#nodeChanged);
    this.sets = table<GameServerSet, Templated<GameServerSet>>(SETS, withMeaning, this.#setChanged);
    this.fleets = table(FLEETS, withMeaning, (key) => this.dirtyFamilies.add(key));
    this.autoscalers = table(AUTOSCALERS, (autoscaler) => autoscaler, this.#autoscalerChanged);
  }

  census(setUid: string): Census {
    const census = this.#censuses.get(setUid) ?? new Census();
    this.#censuses.set(setUid, census);
    return census;
  }

  setOf({ set, metadata }: Server): GameServerSet | undefined {
    const stored = set && this.sets.rows.get(keyOf({ namespace: metadata.namespace, name: set.name }));
    return stored?.metadata.uid === set?.uid ? stored : undefined;
  }

  nodeOf(pod: GamePod | undefined): GameNode | undefined {
    return pod?.nodeName ? this.nodes.rows.get(nodeKey(pod.nodeName)) : undefined;
  }

  setsOf(family: string): Templated<GameServerSet>[] {
    return this.#setsByFamily.of(family).flatMap((key) => this.sets.rows.get(key) ?? []);
  }

  autoscalersOf(family: string): FleetAutoscaler[] {
    return this.#autoscalersByFamily.of(family).flatMap((key) => this.autoscalers.rows.get(key) ?? []);
  }

  /** A pod that outlives its server keeps its ports until it is gone. */
  recountPorts(key: string): void {
    const server = this.servers.rows.get(key);
    const wanted = server?.ports.filter(({ portPolicy }) => portPolicy !== "None") ?? [];
    const bound = this.pods.rows.get(key)?.hostPorts ?? [];
    this.ports.hold(key, [...wanted.flatMap(({ hostPort }) => hostPort || []), ...bound], server?.leaving ?? true);
  }

  #serverChanged(key: string, before: Server | undefined, after: Server | undefined): void {
    this.dirtyServers.add(key);
    this.recountPorts(key);
    if (before?.set) this.census(before.set.uid).remove(key, before);
    if (after?.set) this.census(after.set.uid).add(key, after);
    if (before) this.#count(before, -1);
    if (after) this.#count(after, 1);
    this.#listener.serverChanged(before, after);
  }

  #count(server: Server, sign: number): void {
    const set = this.setOf(server);
    if (set) this.dirtyFamilies.add(familyOfSet(set));
    else if (server.set) this.#forgetIfEmpty(server.set.uid);
    const { nodeName, state, leaving } = server;
    if (!nodeName || leaving || (state !== "Ready" && state !== "Allocated")) return;
    const load = (this.nodeLoad.get(nodeName) ?? 0) + sign;
    if (load > 0) this.nodeLoad.set(nodeName, load);
    else this.nodeLoad.delete(nodeName);
  }

  #forgetIfEmpty(setUid: string): void {
    if (this.#censuses.get(setUid)?.empty) this.#censuses.delete(setUid);
  }

  #podChanged(key: string, before: GamePod | undefined, after: GamePod | undefined): void {
    this.dirtyServers.add(key);
    if (before?.metadata.uid !== after?.metadata.uid) this.recountPorts(key);
    this.#podsByNode.move(key, before?.nodeName, after?.nodeName);
  }

  #nodeChanged(_key: string, before: GameNode | undefined, after: GameNode | undefined): void {
    if (!after || (before && stringifyJson(before.addresses) === stringifyJson(after.addresses))) return;
    for (const key of this.#podsByNode.of(after.metadata.name)) this.dirtyServers.add(key);
  }

  #setChanged(key: string, before: GameServerSet | undefined, after: GameServerSet | undefined): void {
    this.#regroup(this.#setsByFamily, key, before && familyOfSet(before), after && familyOfSet(after));
    const same = before?.metadata.uid === after?.metadata.uid;
    // Later values are not taken: they could be ahead of the watch on servers, and hide some that were just made.
    if (after && !same) this.census(after.metadata.uid).serials.useAllBelow(storedSerial(after.metadata));
    if (same && before && after && storedSerial(before.metadata) === storedSerial(after.metadata)) return;
    for (const set of [before, after]) {
      for (const waiting of set ? this.census(set.metadata.uid).leaving.keys() : []) this.dirtyServers.add(waiting);
    }
    if (before && !same) this.#forgetIfEmpty(before.metadata.uid);
  }

  #autoscalerChanged(key: string, before: FleetAutoscaler | undefined, after: FleetAutoscaler | undefined): void {
    const [from, to] = [before && familyOfAutoscaler(before), after && familyOfAutoscaler(after)];
    this.#regroup(this.#autoscalersByFamily, key, from, to);
  }

  #regroup(index: Index, key: string, from: string | undefined, to: string | undefined): void {
    index.move(key, from, to);
    for (const family of [from, to]) if (family) this.dirtyFamilies.add(family);
  }
}
