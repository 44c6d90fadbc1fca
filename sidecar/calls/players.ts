import { toInt64 } from "../../shared/int64.ts";
import type { SDK } from "../../shared/protocol/generated/sdk_alpha_pb.ts";
import { SdkError } from "../errors.ts";
import type { Session } from "../session.ts";
import { type Handlers, requireRoom } from "./handlers.ts";

const connected = (session: Session) => session.expected.status?.players?.ids ?? [];
const capacity = (session: Session) => session.expected.status?.players?.capacity ?? 0;

export const players: Handlers<typeof SDK> = {
  isPlayerConnected: (session, { playerID }) => ({ bool: connected(session).includes(playerID) }),
  getConnectedPlayers: (session) => ({ list: connected(session) }),
  getPlayerCount: (session) => ({ count: BigInt(connected(session).length) }),
  getPlayerCapacity: (session) => ({ count: BigInt(capacity(session)) }),

  playerConnect(session, { playerID: id }) {
    if (connected(session).includes(id)) return { bool: false };
    if (connected(session).length >= capacity(session)) throw new SdkError("players are already at capacity");
    requireRoom(session.expected.status, [id]);
    session.submit({ kind: "player", id, connected: true });
    return { bool: true };
  },

  playerDisconnect(session, { playerID: id }) {
    if (!connected(session).includes(id)) return { bool: false };
    session.submit({ kind: "player", id, connected: false });
    return { bool: true };
  },

  setPlayerCapacity(session, { count }) {
    if (count < 0) {
      throw new SdkError(`out of range. Capacity must be greater than or equal to 0. Found Capacity: ${count}`);
    }
    session.submit({ kind: "playerCapacity", capacity: toInt64(count) });
  },
};
