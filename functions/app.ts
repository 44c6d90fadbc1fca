import { Hono } from "hono";
import { Budget } from "../shared/kube/budget.ts";
import { admissionRoutes } from "./admit/routes.ts";
import { allocationRoutes } from "./allocate/routes.ts";
import type { AppEnv, Host } from "./host.ts";
import { logRequests } from "./observe/request-log.ts";
import { observationRoutes } from "./observe/routes.ts";
import { reconcileRoutes } from "./reconcile/routes.ts";
import { Refusal } from "./refusal.ts";

export function createApp(host: Host) {
  return new Hono<AppEnv>()
    .use((c, next) => {
      c.set("budget", new Budget(host.limits));
      return next();
    })
    .use(logRequests(host))
    .route("/", observationRoutes(host))
    .route("/", allocationRoutes(host))
    .route("/", admissionRoutes(host))
    .route("/", reconcileRoutes(host))
    .notFound(() => new Refusal("NotFound", "no such route").toResponse())
    .onError((error) => (error instanceof Refusal ? error : new Refusal("Internal", "internal error")).toResponse());
}

export type App = ReturnType<typeof createApp>;
