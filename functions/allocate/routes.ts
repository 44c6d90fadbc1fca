import { Hono } from "hono";
import type { AppEnv, Host } from "../host.ts";
import { grpcWebRoutes } from "./front/grpc-web.ts";
import { kubernetesRoutes } from "./front/kubernetes.ts";
import { restRoutes } from "./front/rest.ts";

export function allocationRoutes(host: Host) {
  return new Hono<AppEnv>()
    .route("/", restRoutes(host))
    .route("/", grpcWebRoutes(host))
    .route("/", kubernetesRoutes(host));
}
