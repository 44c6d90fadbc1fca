import type { Kube } from "../../shared/kube/client.ts";

export type Figures = Record<string, number>;

/** The API server's own account of its work, which is the same for any control plane. */
async function account({ connection }: Kube) {
  const init = { method: "GET", headers: await connection.headers(), redirect: "manual" } as const;
  const reply = await connection.fetch(`${connection.url}/metrics`, { ...init, signal: AbortSignal.timeout(60_000) });
  const lines = (await reply.text()).split("\n");
  const sum = (pattern: RegExp) =>
    lines.filter((line) => pattern.test(line)).reduce((all, line) => all + Number(line.split(" ").at(-1)), 0);
  const writes = (resource: string) =>
    new RegExp(`^apiserver_request_total.*resource="${resource}".*subresource="",verb="(POST|PUT|PATCH|DELETE)"`);
  return {
    "API requests": sum(/^apiserver_request_total.*[{,]resource="[^"]/),
    "GameServer writes": sum(writes("gameservers")),
    "pod writes": sum(writes("pods")),
    "API server CPU ms": 1000 * sum(/^process_cpu_seconds_total /),
  };
}

/** Runs `work`, and adds what each of its operations cost the API server. */
export async function metered(kube: Kube, operations: number, work: () => Promise<Figures>): Promise<Figures> {
  const before: Figures = await account(kube);
  const figures = await work();
  for (const [name, total] of Object.entries(await account(kube))) {
    if (total !== before[name]) figures[`${name} each`] = (total - (before[name] ?? 0)) / operations;
  }
  return figures;
}

export function percentile(values: readonly number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.max(0, Math.ceil(share * values.length) - 1)] ?? Number.NaN;
}

export async function secondsOf(work: () => Promise<unknown>): Promise<number> {
  const startedAt = performance.now();
  await work();
  return (performance.now() - startedAt) / 1000;
}
