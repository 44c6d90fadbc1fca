// Seats parties on shared servers near them. Run it with BERTH_URL and BERTH_TOKEN set, against matchmaker-fleet.yaml.
// In your own project, import from "berth/client".
import { AllocationError, type Client, createClient } from "../client/index.ts";

interface Player {
  id: string;
  /** Measured by the game's client against each cluster's ping service. */
  latencyMs: Record<string, number>;
}

async function seat(berth: Client, party: Player[]): Promise<string> {
  const withRoom = { matchLabels: { "agones.dev/fleet": "lobby" }, lists: { players: { minAvailable: party.length } } };
  try {
    const { gameServerName, address, ports, lists } = await berth.allocate(
      {
        namespace: process.env.NAMESPACE,
        // Join a match that has room, and only then open a new one.
        gameServerSelectors: [{ ...withRoom, gameServerState: "Allocated" }, withRoom],
        // Fill the fullest first.
        priorities: [{ type: "List", key: "players", order: "Ascending" }],
        // The seats are taken in the same write as the claim, so two parties never get the same ones.
        lists: { players: { addValues: party.map(({ id }) => id) } },
        routing: { players: party.map(({ latencyMs }) => ({ latencyMs })), maxLatencyMs: 120 },
      },
      // If all are full, give the autoscaler time to start another.
      { waitSeconds: 20 },
    );
    return `${gameServerName} at ${address}:${ports[0]?.port} (${lists.players?.values.length} players)`;
  } catch (error) {
    if (error instanceof AllocationError && error.reason === "Full") return "no room; back in the queue";
    throw error;
  }
}

const berth = createClient({ url: process.env.BERTH_URL ?? "", token: process.env.BERTH_TOKEN });
for (const ids of [["p1", "p2"], ["p3"], ["p4", "p5"], ["p6"]]) {
  const party = ids.map((id) => ({ id, latencyMs: { local: 20, overseas: 180 } }));
  console.log(`${ids.join(" and ")}: ${await seat(berth, party)}`);
}
