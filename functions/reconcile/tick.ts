import type { Budget } from "../../shared/kube/budget.ts";
import { type Claim, Tenure, TICK_IDENTITY } from "../../shared/kube/lease.ts";
import { CONTROLLER_LEASE } from "../../shared/names.ts";
import { sleep } from "../../shared/time.ts";
import type { Cluster, Host } from "../host.ts";
import { Shift } from "./shift.ts";

interface TickReport {
  /** `spent`: the request budget ran out. `declined`: `holder` kept the Lease. */
  outcome: "stopped" | "spent" | "declined";
  holder: string;
}

/** Long enough to outwait the Lease of a holder that has died. */
const LEAST_WAIT_MS = 30_000;

export function controllerClaim({ settings, now, log }: Host, identity: string): Claim {
  return { name: CONTROLLER_LEASE, namespace: settings.systemNamespace, identity, now, log };
}

/** Runs `work` with a signal that also aborts after `ms`. */
async function within<T>(ms: number, signal: AbortSignal, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const over = new AbortController();
  void sleep(ms, over.signal).then(() => over.abort());
  try {
    return await work(AbortSignal.any([signal, over.signal]));
  } finally {
    over.abort();
  }
}

/** Reconciles one cluster until the next tick relieves this one. Ticks come late, so it stays half as long again. */
export async function tick(
  host: Host,
  { kube, name }: Cluster,
  budget: Budget,
  signal: AbortSignal,
): Promise<TickReport> {
  const intervalMs = host.settings.tickSeconds * 1000;
  const tenure = new Tenure(kube.with({ budget }), controllerClaim(host, TICK_IDENTITY + crypto.randomUUID()));
  const shift = new Shift(host, kube, budget, tenure, host.metrics.observer(name));
  try {
    const acquired = await within(Math.max(intervalMs, LEAST_WAIT_MS), signal, (waiting) =>
      tenure.acquire(waiting, () => shift.prepare(waiting)),
    );
    if (!acquired && !tenure.holder && !signal.aborted) throw new Error("the API server could not be reached in time");
    const outcome = acquired
      ? await within(intervalMs + Math.max(2000, intervalMs / 2), signal, (term) =>
          tenure.hold(term, (stop) => shift.work(stop)),
        )
      : "declined";
    return { outcome, holder: tenure.holder };
  } finally {
    await shift.close();
  }
}
