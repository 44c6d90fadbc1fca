import type { Context } from "hono";
import type { Settings } from "../../../shared/settings/settings.ts";
import type { AppEnv } from "../../host.ts";
import type { Refusal } from "../../refusal.ts";
import type { Call } from "../allocator.ts";

/** Reads `Idempotency-Key` and `Prefer: wait=N`, from HTTP headers or gRPC metadata. */
export function readOptions(header: (name: string) => string | undefined): Pick<Call, "key" | "waitSeconds"> {
  const wait = /(?:^|,)\s*wait\s*=\s*"?([^",;]*)/i.exec(header("prefer") ?? "")?.[1];
  return { key: header("idempotency-key"), waitSeconds: wait === undefined ? 0 : Number(wait) };
}

/** All of a call that an HTTP request holds, but its caller. */
export function httpCall(c: Context<AppEnv>): Omit<Call, "caller"> {
  const { latitude, longitude } = (c.req.raw as { cf?: { latitude?: string; longitude?: string } }).cf ?? {};
  return {
    ...readOptions((name) => c.req.header(name)),
    callerLocation: latitude && longitude ? { latitude: Number(latitude), longitude: Number(longitude) } : undefined,
    signal: c.req.raw.signal,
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
