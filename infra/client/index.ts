// The client for matchmakers. It needs only `fetch`, so it runs on Node and on Workers.
import { CLUSTER_HEADER, REASON_HEADER } from "../../functions/refusal.ts";
import { stringifyJson } from "../../shared/json.ts";
import { backoffMs, sleep } from "../../shared/time.ts";
import type { Allocation, AllocationRequest, RefusalReason } from "./generated/types.ts";

export type { Allocation, AllocationRequest, RefusalReason };

export interface ClientOptions {
  /** The Worker, or the Node host's REST port. */
  url: string;
  /** Leave it out only where a certificate or a mesh proves who is calling. */
  token?: string;
  /** For a service binding, or mutual TLS. */
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
}

export interface AllocateOptions {
  /** How long to wait for a server while none is free. At most 60. */
  waitSeconds?: number;
  /** When to give up, retries included. By default 30 seconds more than the wait. */
  deadlineMs?: number;
  /** Makes repeated calls get one server. A key of your own is never traded for another. */
  key?: string;
  signal?: AbortSignal;
}

export class AllocationError extends Error {
  override readonly name = "AllocationError";
  /** `NoAnswer` means that nothing came back from Berth itself. */
  readonly reason: RefusalReason | "NoAnswer";
  /** The cluster that the refusal is about. */
  cluster?: string;
  /** Whether a server may have been taken. To find out, repeat `request` with `key`. */
  inDoubt = false;
  key = "";
  request: AllocationRequest = {};

  constructor(reason: AllocationError["reason"], message: string) {
    super(message);
    this.reason = reason;
  }
}

export interface Client {
  /** Gives a server, or throws an `AllocationError`. */
  allocate(request: AllocationRequest, options?: AllocateOptions): Promise<Allocation>;
}

const DEADLINE_MS = 30_000;
/** Berth answers within 10 s, or 30 s if it follows allocation policies. */
const PATIENCE_MS = { plain: 15_000, policies: 35_000 };
const RETRIED = new Set(["Overloaded", "Unavailable", "InDoubt", "HomeUnreachable", "Cancelled"]);
/** Berth is told to stop a little sooner than the client does, so that its last word can arrive. */
const RETURN_TRIP_MS = 200;
const ANYWHERE = "";

/** An idempotency key, with the request that it is bound to. */
interface Ticket {
  key: string;
  request: AllocationRequest;
  /** The clusters in which it may have claimed a server. */
  doubts: Set<string>;
}

interface Failure {
  error: AllocationError;
  /** Unset if another try is of no use. */
  retryMs?: number;
  /** Where a server may have been claimed. */
  doubt?: string;
}

async function failureOf(reply: Response): Promise<Failure> {
  const { status, headers } = reply;
  const reason = headers.get(REASON_HEADER) as RefusalReason | null;
  const retryMs = 1000 * (Number(headers.get("retry-after")) || 0);
  if (!reason) {
    await reply.body?.cancel();
    const error = new AllocationError("NoAnswer", `something other than Berth answered ${status}`);
    const isLost = status >= 500 || status === 408;
    return { error, retryMs: isLost || status === 429 ? retryMs : undefined, doubt: isLost ? ANYWHERE : undefined };
  }
  const error = new AllocationError(reason, ((await reply.json()) as { message: string }).message);
  error.cluster = headers.get(CLUSTER_HEADER) ?? undefined;
  const doubt = reason === "InDoubt" || reason === "Internal" ? (error.cluster ?? ANYWHERE) : undefined;
  return { error, retryMs: RETRIED.has(reason) ? retryMs : undefined, doubt };
}

/** A new key that shuns the old one's dead home, unless the old one may hold a server that is still alive. */
function moveOn({ request, doubts }: Ticket, { reason, cluster: home }: AllocationError): Ticket | undefined {
  const avoided = request.routing?.avoidClusters ?? [];
  if (reason !== "HomeUnreachable" || !home || avoided.includes(home)) return undefined;
  if ([...doubts].some((cluster) => cluster !== home)) return undefined;
  const routing = { ...request.routing, avoidClusters: [...avoided, home] };
  return { key: crypto.randomUUID(), request: { ...request, routing }, doubts: new Set() };
}

export function createClient({ url, token, fetch: send = (to, init) => fetch(to, init) }: ClientOptions): Client {
  if (!/^https?:\/\/[^\s@]+$/.test(url)) throw new TypeError("the url must start with http:// or https://");
  const secret = token?.trim();
  if (secret && !/^[\x21-\x7e]+$/.test(secret)) throw new TypeError("the token must be ASCII, without spaces");
  const endpoint = new URL(`${url.replace(/\/+$/, "")}/gameserverallocation`).href;

  async function attempt({ key, request }: Ticket, waitSeconds: number, limitMs: number, over: AbortSignal) {
    const signal = AbortSignal.any([over, AbortSignal.timeout(limitMs)]);
    const body = stringifyJson(request);
    const headers = {
      ...(secret && { authorization: `Bearer ${secret}` }),
      ...(waitSeconds > 0 && { prefer: `wait=${waitSeconds}` }),
      "content-type": "application/json",
      "idempotency-key": key,
      "grpc-timeout": `${Math.max(Math.ceil(limitMs / 2), limitMs - RETURN_TRIP_MS)}m`,
    };
    try {
      const reply = await send(endpoint, { method: "POST", headers, body, signal, redirect: "manual" });
      return reply.ok ? ((await reply.json()) as Allocation) : await failureOf(reply);
    } catch (thrown) {
      const { message, cause } = thrown as Error & { cause?: Error & { code?: string } };
      const error = new AllocationError(
        "NoAnswer",
        `no answer from ${url}: ${cause?.message || cause?.code || message}`,
      );
      const wasNotSent = cause?.code === "ECONNREFUSED" || cause?.code === "ENOTFOUND";
      return { error, retryMs: 0, doubt: wasNotSent ? undefined : ANYWHERE } satisfies Failure;
    }
  }

  return {
    async allocate(request, { waitSeconds = 0, deadlineMs = DEADLINE_MS + waitSeconds * 1000, key, signal } = {}) {
      if (key !== undefined && !/^[\x21-\x7e]+$/.test(key))
        throw new TypeError("the key must be ASCII, without spaces");
      signal?.throwIfAborted();
      const [waitsUntil, endsAt] = [Date.now() + waitSeconds * 1000, Date.now() + deadlineMs];
      const over = AbortSignal.any([AbortSignal.timeout(Math.ceil(deadlineMs)), ...(signal ? [signal] : [])]);
      const patienceMs = request.multiClusterSetting?.enabled ? PATIENCE_MS.policies : PATIENCE_MS.plain;
      const first: Ticket = { key: key ?? crypto.randomUUID(), request, doubts: new Set() };
      let ticket = first;
      let [refused, homeless]: (AllocationError | undefined)[] = [];
      for (let tries = 0; ; tries++) {
        const wait = Math.max(0, Math.ceil((waitsUntil - Date.now()) / 1000));
        const limitMs = Math.ceil(Math.max(1, Math.min(endsAt - Date.now(), patienceMs + wait * 1000)));
        const outcome = await attempt(ticket, wait, limitMs, over);
        if (!("error" in outcome)) return outcome;
        let { error, retryMs, doubt }: Failure = outcome;
        if (doubt !== undefined) ticket.doubts.add(doubt);
        // Berth says this only once the key's earlier claims are settled.
        if (error.reason === "Full" || error.reason === "Gone") ticket.doubts.clear();

        const next = key === undefined && !over.aborted ? moveOn(ticket, error) : undefined;
        if (next) {
          [ticket, homeless] = [next, error];
          continue;
        }
        // No cluster is left to move to, so wait for the first to come back.
        if (homeless && error.reason === "FailedPrecondition") [ticket, error, retryMs] = [first, homeless, 1000];
        // An attempt that the deadline cut short says less than the refusal before it.
        if (!refused || !(over.aborted || error.reason === "Cancelled")) refused = error;
        if (retryMs !== undefined) await sleep(retryMs + backoffMs(tries, 50, 1000), over);
        if (retryMs !== undefined && !over.aborted && Date.now() < endsAt - RETURN_TRIP_MS) continue;
        throw Object.assign(refused, { key: ticket.key, request: ticket.request, inDoubt: ticket.doubts.size > 0 });
      }
    },
  };
}
