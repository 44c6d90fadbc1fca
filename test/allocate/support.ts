import { GAME_SERVERS } from "../../shared/kube/kinds.ts";

export const READY = { matchLabels: { "agones.dev/fleet": "seeded" } };
export const CLAIMS = { method: "PATCH", path: "/gameservers/" };

export const anyServer = (namespace, more = {}) => ({ namespace, gameServerSelectors: [READY], ...more });

/** Fills an Allocated server's `players` counter, and opens a Ready one only when none has room. */
export const join = (namespace) => {
  const hasRoom = { ...READY, counters: { players: { minAvailable: 1 } } };
  return {
    namespace,
    gameServerSelectors: [{ ...hasRoom, gameServerState: "ALLOCATED" }, hasRoom],
    counters: { players: { action: "Increment", amount: 1 } },
  };
};

export const withSlots = (capacity) => ({
  each: () => ({ status: { counters: { players: { count: 0, capacity } } } }),
});

export const keyed = (key, more = {}) => ({ headers: { "idempotency-key": key }, ...more });

/** A reply's status, reason and body in one object. */
export async function read(replying) {
  const reply = await replying;
  const { status, headers } = reply;
  return { status, reason: headers.get("berth-reason"), headers, ...(await reply.json()) };
}

/** Sends `total` requests from `clients` callers, each of which waits for its last answer. */
export async function fromClients(clients, total, send) {
  const results = [];
  let sent = 0;
  const client = async (_, id) => {
    while (sent < total) {
      const index = sent++;
      results[index] = await send(index, id);
    }
  };
  await Promise.all(Array.from({ length: clients }, client));
  return results;
}

export const names = (results) => new Set(results.filter((r) => r.status === 200).map((r) => r.gameServerName));

export const statuses = (results) =>
  Object.fromEntries(
    [...Map.groupBy(results, (r) => (r.status === 503 ? r.message : r.status))].map(([status, all]) => [
      status,
      all.length,
    ]),
  );

export async function allocated(kube, namespace) {
  const { items } = await kube.list(GAME_SERVERS, { namespace, fieldSelector: "status.state=Allocated" });
  return items;
}

export const seated = (servers) => servers.reduce((sum, server) => sum + server.status.counters.players.count, 0);
