import { create } from "@bufbuild/protobuf";
import type { Gates } from "../shared/gates.ts";
import { mapValues } from "../shared/json.ts";
import { GameServerSchema, type GameServer as View } from "../shared/protocol/generated/sdk_pb.ts";
import type { GameServer } from "../shared/resources/gameserver.ts";
import { WRITE_MARK } from "./writes/outbox.ts";

export type { View };

const unixSeconds = (time: string | undefined) => BigInt(time ? Math.floor(Date.parse(time) / 1000) : 0);

/** The server as games see it. */
export function toView({ metadata, spec, status = {} }: GameServer, gates: Gates): View {
  const { [WRITE_MARK]: _, ...annotations } = metadata.annotations ?? {};
  const players = gates.PlayerTracking ? status.players : undefined;
  const { counters, lists } = gates.CountsAndLists ? status : {};
  return create(GameServerSchema, {
    objectMeta: {
      name: metadata.name,
      namespace: metadata.namespace,
      uid: metadata.uid,
      resourceVersion: metadata.resourceVersion,
      generation: BigInt(metadata.generation ?? 0),
      creationTimestamp: unixSeconds(metadata.creationTimestamp),
      deletionTimestamp: unixSeconds(metadata.deletionTimestamp),
      annotations,
      labels: metadata.labels,
    },
    spec: { health: spec.health ?? {} },
    status: {
      state: status.state,
      address: status.address,
      addresses: status.addresses ?? [],
      ports: status.ports ?? [],
      players: players
        ? { count: BigInt(players.count ?? 0), capacity: BigInt(players.capacity ?? 0), ids: players.ids ?? [] }
        : undefined,
      counters: mapValues(counters, ({ count, capacity }) => ({ count: BigInt(count), capacity: BigInt(capacity) })),
      lists: mapValues(lists, ({ capacity, values }) => ({ capacity: BigInt(capacity), values: values ?? [] })),
    },
  });
}
