import { Hono } from "hono";
import { messageOf } from "../../shared/log.ts";
import { authorize } from "../auth.ts";
import type { AppEnv, Host } from "../host.ts";
import { tick } from "./tick.ts";

export function reconcileRoutes(host: Host) {
  return new Hono<AppEnv>().post("/reconcile", authorize(host.settings, "reconcile"), async (c) => {
    const budget = c.get("budget");
    const ticks = host.clusters
      .filter(({ reconcile }) => reconcile)
      .map(async (cluster) => {
        try {
          return { cluster: cluster.name, ...(await tick(host, cluster, budget, c.req.raw.signal)) };
        } catch (error) {
          host.log.error("the tick failed", { cluster: cluster.name, error: messageOf(error) });
          return { cluster: cluster.name, outcome: "failed", error: messageOf(error) };
        }
      });
    const all = Promise.all(ticks);
    // A tick whose caller has left still drains and releases its Lease.
    c.env.waitUntil(all);
    const clusters = await all;
    host.metrics.tickSpent(budget.used / budget.limits.requests);
    return c.json(
      { clusters, requests: budget.used },
      clusters.some(({ outcome }) => outcome === "failed") ? 502 : 200,
    );
  });
}
