import { compare } from "../../../shared/int64.ts";
import { FLEETS } from "../../../shared/kube/kinds.ts";
import { difference, type MergePatch } from "../../../shared/kube/patch.ts";
import type { Fleet, GameServerSet } from "../../../shared/resources/fleet.ts";
import { NEXT_SERIAL, setName, storedSerial } from "../naming.ts";
import { draftSet } from "../shape/owned.ts";
import type { Census } from "../snapshot/census.ts";
import type { Templated } from "../snapshot/records.ts";
import { type Action, normal, type Report } from "./actions.ts";
import { type Generation, planRollout } from "./rollout.ts";
import { creationsOf } from "./set.ts";

export interface Member {
  set: Templated<GameServerSet>;
  census: Census;
}

/** What is wanted of a set. */
export interface Sized extends Member {
  size: number;
  outgoing: boolean;
  /** The change to its spec, or its deletion. */
  action?: Action;
}

const NO_SET: Generation = { wanted: 0, replicas: 0, ready: 0, held: 0 };

function generationOf({ set, census }: Member, running: readonly Action[]): Generation {
  const replicas = census.replicas + creationsOf({ set, census, running }).unseen;
  return { wanted: set.spec.replicas ?? 0, replicas, ready: census.ready, held: census.held };
}

/** Keeps a busy autoscaler or rollout from writing a large object after every allocation. Growth does not wait. */
export const resizeGapMs = (replicas: number) => Math.min(250, 20 + replicas);

/** Changes a set's spec. Its counter is stored with any change, and alone once a leaving server waits for it. */
export function patchSet({ set, census }: Member, spec?: MergePatch, reports?: Report[]): Action | undefined {
  const stored = storedSerial(set.metadata);
  const behind = census.serials.next > stored;
  if (set.metadata.deletionTimestamp || !(spec || census.lastLeaving >= stored)) return undefined;
  const metadata = behind ? { annotations: { [NEXT_SERIAL]: String(census.serials.next) } } : undefined;
  const gapMs = resizeGapMs(census.replicas);
  return { do: "patch", table: "sets", target: set.metadata, patch: { metadata, spec }, gapMs, reports };
}

function resize(fleet: Fleet, member: Member, size: number, outgoing: boolean): Sized {
  const { metadata, spec } = member.set;
  const about = { kind: FLEETS, metadata: fleet.metadata };
  const which = `${outgoing ? "inactive" : "active"} GameServerSet ${metadata.name}`;
  if (outgoing && size === 0 && member.census.empty) {
    const reports = [normal(about, "DeletingGameServerSet", `Deleting ${which}`)];
    return { ...member, size, outgoing, action: { do: "delete-set", table: "sets", target: metadata, reports } };
  }
  const tunables = (
    replicas: number,
    { scheduling, priorities }: typeof spec,
    { allocationOverflow }: typeof spec,
  ) => ({
    replicas,
    scheduling: scheduling || "Packed",
    priorities: priorities?.length ? priorities : undefined,
    allocationOverflow: allocationOverflow ?? undefined,
  });
  const from = spec.replicas ?? 0;
  const change = difference(tunables(from, spec, spec), tunables(size, outgoing ? spec : fleet.spec, fleet.spec));
  const report =
    from === size
      ? normal(about, "UpdatingGameServerSet", `Updated ${which}`)
      : normal(about, "ScalingGameServerSet", `Scaling ${which} from ${from} to ${size}`);
  return { ...member, size, outgoing, action: patchSet(member, change, change && [report]) };
}

/** Brings a fleet's sets towards `replicas` servers of its template. `members` are those not being deleted. */
export function planFleet(
  fleet: Templated<Fleet>,
  replicas: number,
  members: readonly Member[],
  running: readonly Action[],
): { sets: Sized[]; creation?: Action } {
  const age = ({ set: { metadata } }: Member) => `${metadata.creationTimestamp} ${metadata.name}`;
  const oldestFirst = [...members].sort((a, b) => compare(age(a), age(b)));
  let active = oldestFirst.find(({ set }) => set.meaning === fleet.meaning);
  const name = active?.set.metadata.name ?? setName(fleet.metadata, fleet.meaning);
  // Another webhook may have altered the template as the set was stored.
  active ??= oldestFirst.find(({ set }) => set.metadata.name === name);
  const old = oldestFirst.filter((member) => member !== active).reverse();

  const generation = (member: Member) => generationOf(member, running);
  const sizes = planRollout(replicas, fleet.spec.strategy, active ? generation(active) : NO_SET, old.map(generation));
  const sets = old.map((member, at) => resize(fleet, member, sizes.old[at] ?? 0, true));
  if (active) return { sets: [resize(fleet, active, sizes.active, false), ...sets] };
  const about = { kind: FLEETS, metadata: fleet.metadata };
  const draft = draftSet(fleet, name, sizes.active);
  const reports = [normal(about, "CreatingGameServerSet", `Created GameServerSet ${name}`)];
  const target = { name, namespace: fleet.metadata.namespace };
  return { sets, creation: { do: "create-set", table: "sets", target, draft, reports } };
}
