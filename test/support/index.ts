import { afterAll, vi } from "vitest";
import { type ClusterOptions, startCluster } from "./cluster.ts";

export * from "./builders.ts";
export type { TestCluster, TestWorker } from "./cluster.ts";
export type { FaultProxy } from "./fault-proxy.ts";

/** Await it at the top of a test file: the cluster lives until the file's tests end. */
export async function useCluster(options?: ClusterOptions) {
  const cluster = await startCluster(options);
  afterAll(cluster.stop);
  return cluster;
}

/** Repeats `check` until it stops throwing, and gives its result. */
export function eventually<T>(check: () => T | Promise<T>, timeoutMs = 60_000): Promise<T> {
  return vi.waitFor(check, { timeout: timeoutMs, interval: 100 });
}
