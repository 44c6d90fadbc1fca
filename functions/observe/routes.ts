import { Hono } from "hono";
import type { AppEnv, Host } from "../host.ts";

export function observationRoutes(_host: Host) {
  return new Hono<AppEnv>();
}
