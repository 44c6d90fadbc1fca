import { Hono } from "hono";
import type { AppEnv, Host } from "../host.ts";

export function reconcileRoutes(_host: Host) {
  return new Hono<AppEnv>();
}
