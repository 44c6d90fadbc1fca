import type { GameServerSet } from "../../../shared/resources/fleet.ts";
import { serverName } from "../naming.ts";
import type { Rules } from "../rules.ts";
import type { Census } from "../snapshot/census.ts";
import { fingerprints, isHeld, keyOf, type Server } from "../snapshot/records.ts";
import type { Action } from "./actions.ts";
import { scaleDownOrder } from "./order.ts";
import { patchServer, retire } from "./server.ts";

interface SetView {
  set: GameServerSet;
  census: Census;
  /** Create up to this many. It may be ahead of the stored spec. */
  growTo: number;
  /** Remove down to this many. It is never below the stored spec. */
  shrinkTo: number;
  /** An old generation: its fleet counts on its Ready servers, so the others go first. */
  outgoing: boolean;
  /** Every write that is in flight. */
  running: readonly Action[];
  nodeLoad: ReadonlyMap<string, number>;
}

/** A set is planned again after every write, so this need only fill the slots. */
const BATCH = 16;
/** Servers in Error are kept for a while, so this bounds the rate at which rejected pods are tried. */
const MAX_ERRORED = 16;

interface Memo {
  until: number;
  basis: string;
  servers: Server[];
}

const memos = { removal: new WeakMap<Census, Memo>(), overflow: new WeakMap<Census, Memo>() };

/** Sorting a large set after every write would be quadratic, so an order lasts 1 ms for each ten servers. */
function remembered(use: keyof typeof memos, view: SetView, now: number, choose: () => Server[]): Memo {
  const { census, set, outgoing } = view;
  const basis = `${set.metadata.generation} ${outgoing}`;
  const known = memos[use].get(census);
  if (known && now < known.until && known.basis === basis) return known;
  const memo = { until: now + Math.floor(census.replicas / 10), basis, servers: choose() };
  memos[use].set(census, memo);
  return memo;
}

const isRemovable = (server: Server) => !isHeld(server) && server.state !== "Unhealthy";

/** The set's creations in flight, and how many of them its census has yet to count. */
export function creationsOf({ set, census, running }: Pick<SetView, "set" | "census" | "running">) {
  const sent = running.flatMap((action) =>
    action.do === "create-server" && action.set.metadata.uid === set.metadata.uid ? action : [],
  );
  return { sent, unseen: sent.filter(({ target }) => !census.staying.has(keyOf(target))).length };
}

function planCreations(view: SetView, rules: Rules): Action[] {
  const { set, census, growTo } = view;
  const { uid, namespace } = set.metadata;
  const { sent, unseen } = creationsOf(view);
  // An Unhealthy server counts until it is Shutdown, so that the set is never seen above its size.
  const count = Math.min(
    BATCH,
    growTo - census.replicas - unseen,
    rules.maxPendingPods - census.starting - unseen,
    MAX_ERRORED - census.errored - sent.length,
  );
  const actions: Action[] = [];
  for (const serial of census.serials.unused()) {
    if (actions.length >= count) break;
    if (sent.some((action) => action.serial === serial)) continue;
    const target = { namespace, name: serverName(set.metadata, serial) };
    actions.push({ do: "create-server", table: "servers", target, set, serial, pace: `create ${uid}` });
  }
  return actions;
}

function planRemovals(view: SetView, now: number): { actions: Action[]; wakeAt?: number } {
  const { set, census, shrinkTo, outgoing, running, nodeLoad } = view;
  const going = running.flatMap((action) => (action.do === "patch" && action.retires ? keyOf(action.target) : []));
  const stillCounted = going.flatMap((key) => census.staying.get(key) ?? []).filter(isRemovable).length;
  const count = Math.min(BATCH, census.replicas - census.unhealthy - stillCounted - Math.max(shrinkTo, census.held));
  if (count <= 0) return { actions: [] };

  const { servers, until } = remembered("removal", view, now, () => {
    const order = scaleDownOrder([...census.staying.values()].filter(isRemovable), set.spec, nodeLoad);
    if (outgoing) order.sort((a, b) => Number(a.state === "Ready") - Number(b.state === "Ready"));
    return order.reverse();
  });
  const actions: Action[] = [];
  for (let at = servers.length - 1; at >= 0 && actions.length < count; at--) {
    const key = keyOf((servers[at] as Server).metadata);
    const server = census.staying.get(key);
    if (!server || !isRemovable(server)) servers.splice(at, 1);
    else if (!going.includes(key)) actions.push(retire(server, set));
  }
  return { actions, wakeAt: actions.length < count ? until : undefined };
}

/** Marks the Allocated servers that exceed the set's size, counting those already marked. */
function planOverflow(view: SetView, now: number): { actions: Action[]; wakeAt?: number } {
  const { set, census, shrinkTo, nodeLoad } = view;
  const marks = set.spec.allocationOverflow;
  if (!marks || census.allocated <= shrinkTo) return { actions: [] };
  let fresh = false;
  const { servers, until } = remembered("overflow", view, now, () => {
    fresh = true;
    const wanted = fingerprints(marks);
    const unmarked = [...census.staying.values()].filter(
      (server) => server.marks && !wanted.every((mark) => server.marks?.includes(mark)),
    );
    const lacking = unmarked.length - shrinkTo;
    return lacking > 0 ? scaleDownOrder(unmarked, set.spec, nodeLoad).slice(0, lacking) : [];
  });
  const unchanged = servers.filter((server) => census.staying.get(keyOf(server.metadata)) === server);
  const metadata = { labels: marks.labels ?? undefined, annotations: marks.annotations ?? undefined };
  const actions = unchanged.slice(0, BATCH).map((server) => patchServer(server, { metadata }));
  return { actions, wakeAt: fresh ? undefined : until };
}

/** The creations, removals and overflow marks that a set needs next. */
export function planSet(view: SetView, rules: Rules, now: number): { actions: Action[]; wakeAt: number } {
  const [removals, overflow] = [planRemovals(view, now), planOverflow(view, now)];
  return {
    actions: [...removals.actions, ...planCreations(view, rules), ...overflow.actions],
    wakeAt: Math.min(removals.wakeAt ?? Number.POSITIVE_INFINITY, overflow.wakeAt ?? Number.POSITIVE_INFINITY),
  };
}
