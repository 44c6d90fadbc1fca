import type { Context } from "hono";
import type { Settings } from "../../../shared/settings/settings.ts";
import type { AppEnv } from "../../host.ts";
import { Refusal } from "../../refusal.ts";
import type { Call } from "../allocator.ts";

/** Reads `Idempotency-Key` and `Prefer: wait=N`, from HTTP headers or gRPC metadata. */
export function readOptions(header: (name: string) => string | undefined): Pick<Call, "key" | "waitSeconds"> {
  const wait = /(?:^|,)\s*wait\s*=\s*"?([^",;]*)/i.exec(header("prefer") ?? "")?.[1];
  return { key: header("idempotency-key"), waitSeconds: wait === undefined ? 0 : Number(wait) };
}

const UNIT_MS: Record<string, number> = { H: 3_600_000, M: 60_000, S: 1000, m: 1, u: 1e-3, n: 1e-6 };
const LONGEST_TIMEOUT_MS = 3_600_000;

/** Aborts when the caller leaves, or at the deadline that it gave: not every proxy passes on a disconnection. */
function callerPatience(c: Context<AppEnv>): Pick<Call, "signal" | "deadline"> {
  const given = c.req.header("grpc-timeout");
  if (given === undefined) return { signal: c.req.raw.signal };
  const [, amount, unit = ""] = /^(\d{1,8})([HMSmun])$/.exec(given) ?? [];
  if (!amount) throw new Refusal("InvalidArgument", "Grpc-Timeout: must be a number and a unit, such as 500m or 5S");
  const ms = Math.min(LONGEST_TIMEOUT_MS, Math.ceil(Number(amount) * (UNIT_MS[unit] ?? 0)));
  return { signal: AbortSignal.any([c.req.raw.signal, AbortSignal.timeout(ms)]), deadline: Date.now() + ms };
}

/** All of a call that an HTTP request holds, but its caller. */
export function httpCall(c: Context<AppEnv>): Omit<Call, "caller"> {
  const { latitude, longitude } = (c.req.raw as { cf?: { latitude?: string; longitude?: string } }).cf ?? {};
  return {
    ...readOptions((name) => c.req.header(name)),
    callerLocation: latitude && longitude ? { latitude: Number(latitude), longitude: Number(longitude) } : undefined,
    ...callerPatience(c),
    budget: c.var.budget,
    waitUntil: c.env.waitUntil,
  };
}

const GRPC_CODES: Record<number, number> = {
  400: 3,
  401: 16,
  403: 7,
  404: 5,
  409: 6,
  429: 8,
  499: 1,
  500: 13,
  501: 12,
  503: 14,
  504: 4,
};

/** A refusal's codes, given that operators may choose the one that means "full". */
export function codesOf(refusal: Refusal, { fullStatus }: Settings): { http: number; grpc: number } {
  if (refusal.reason !== "Full") return { http: refusal.httpStatus, grpc: refusal.grpcCode };
  return { http: fullStatus, grpc: GRPC_CODES[fullStatus] ?? refusal.grpcCode };
}
