import { expect } from "vitest";
import { isStale } from "../../shared/kube/errors.ts";
import { EVENTS, FLEETS, GAME_SERVERS, PODS, SETS } from "../../shared/kube/kinds.ts";
import type { MergePatch } from "../../shared/kube/patch.ts";
import type { FleetStatus } from "../../shared/resources/fleet.ts";
import type { GameServer, GameServerState } from "../../shared/resources/gameserver.ts";
import { eventually, fleet, gameServer, type ServerParts, type TestCluster } from "../support/index.ts";

export const namesOf = (objects: { metadata: { name: string } }[]) =>
  objects.map(({ metadata }) => metadata.name).sort();
export const isLeaving = ({ metadata, status }: GameServer) =>
  !!metadata.deletionTimestamp || status?.state === "Shutdown";

/** A namespace of its own, with a fleet or server called `game` unless a test names another. */
export async function workspace(cluster: TestCluster) {
  const { kube } = cluster;
  const namespace = await cluster.namespace();
  const ref = (name = "game") => ({ namespace, name });
  const servers = async (state?: GameServerState) =>
    (await kube.list(GAME_SERVERS, { namespace })).items.filter(({ status }) => !state || status?.state === state);
  const server = async (name?: string) => (await kube.get(GAME_SERVERS, ref(name))) as GameServer;
  const patchFleet = (spec: MergePatch) => kube.patch(FLEETS, ref(), { spec });
  const fleetShows = (status: FleetStatus, name?: string) =>
    eventually(async () => expect((await kube.get(FLEETS, ref(name)))?.status).toMatchObject(status));
  const reaches = (state: GameServerState, name?: string) =>
    eventually(async () => {
      const found = await server(name);
      expect(found?.status?.state).toBe(state);
      return found;
    });

  /** Moves one Ready server to `state`, as an allocator does. Undefined if none is Ready. */
  async function claim(state: GameServerState = "Allocated"): Promise<GameServer | undefined> {
    for (const ready of await servers("Ready")) {
      if (isLeaving(ready)) continue;
      try {
        return await kube.patch(GAME_SERVERS, ready.metadata, { status: { state } });
      } catch (error) {
        if (!isStale(error)) throw error;
      }
    }
    return undefined;
  }

  return {
    namespace,
    ref,
    servers,
    server,
    reaches,
    claim,
    patchFleet,
    fleetShows,
    pod: (name?: string) => kube.get(PODS, ref(name)),
    pods: async () => (await kube.list(PODS, { namespace })).items,
    sets: async () => (await kube.list(SETS, { namespace })).items,
    events: async () => (await kube.list(EVENTS, { namespace })).items,
    patchServer: (name: string, patch: MergePatch) => kube.patch(GAME_SERVERS, ref(name), patch),
    gone: (name?: string) => eventually(async () => expect(await server(name)).toBeUndefined()),
    addServer: (parts?: ServerParts, name = "game") => kube.create(GAME_SERVERS, gameServer(namespace, name, parts)),
    addFleet: (spec: Parameters<typeof fleet>[2], name = "game") => kube.create(FLEETS, fleet(namespace, name, spec)),
    roll: (version: string) => patchFleet({ template: { metadata: { labels: { version } } } }),

    async readyFleet(spec: Parameters<typeof fleet>[2] & { replicas: number }) {
      await kube.create(FLEETS, fleet(namespace, "game", spec));
      await fleetShows({ readyReplicas: spec.replicas });
    },

    async allocate(count = 1, state?: GameServerState): Promise<GameServer[]> {
      const claimed: GameServer[] = [];
      while (claimed.length < count) claimed.push(await eventually(async () => (await claim(state)) ?? expect.fail()));
      return claimed;
    },

    /** Waits until the servers, as `version state`, are exactly these. */
    holds: (wanted: Record<string, number>) =>
      eventually(async () => {
        const found: Record<string, number> = {};
        for (const { metadata, status } of await servers()) {
          const kind = [metadata.labels?.version, status?.state].filter(Boolean).join(" ");
          found[kind] = (found[kind] ?? 0) + 1;
        }
        expect(found).toEqual(wanted);
      }),
  };
}
