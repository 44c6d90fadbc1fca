import { type Context, Hono } from "hono";
import * as z from "zod";
import { authorize } from "../auth.ts";
import type { AppEnv, Host } from "../host.ts";
import { Refusal } from "../refusal.ts";
import { readGauges } from "./metrics/gauges.ts";
import { exposition } from "./metrics/series.ts";
import page from "./page/generated/page.json" with { type: "json" };
import { clusterView } from "./status/overview.ts";
import { serverFilter, serverList } from "./status/server-list.ts";
import type { Overview } from "./status/views.ts";
import { type Means, Survey } from "./survey/survey.ts";

/** One slow cluster holds up the others' figures for no longer. */
const PATIENCE_MS = 3000;
/** The page asks for the overview first, so a filter is answered from what that read. */
const LIST_AGE_MS = 5000;
const PRIVATE = { "cache-control": "no-store", "x-content-type-options": "nosniff" };
const PAGE_HEADERS = { ...PRIVATE, "content-security-policy": page.policy, "referrer-policy": "no-referrer" };

const meansOf = (c: Context<AppEnv>): Means => ({ budget: c.var.budget, waitUntil: c.env.waitUntil });

export function observationRoutes(host: Host) {
  const reader = authorize(host.settings, "read");
  const surveys = Survey.of(host);
  return (
    new Hono<AppEnv>()
      .get("/metrics", reader, async (c) => exposition(await readGauges(host, c.var.caller, meansOf(c))))
      // Public, because a link cannot carry a header. The page holds no data until it is given a token.
      .get("/status", (c) => c.html(page.html, 200, PAGE_HEADERS))
      .get("/status/overview", reader, async (c) => {
        await Promise.all(surveys.map((survey) => survey.refresh(meansOf(c), { patienceMs: PATIENCE_MS })));
        const clusters = surveys.map((survey) => clusterView(survey, c.var.caller));
        return c.json({ now: Date.now(), clusters } satisfies Overview, 200, PRIVATE);
      })
      .get("/status/servers", reader, async (c) => {
        const { data: filter, error } = serverFilter.safeParse(c.req.query());
        if (error) throw new Refusal("InvalidArgument", z.prettifyError(error));
        const survey = surveys.find(({ cluster }) => !filter.cluster || cluster.name === filter.cluster);
        if (!survey) throw new Refusal("NotFound", "no such cluster");
        await survey.refresh(meansOf(c), { maxAgeMs: LIST_AGE_MS, patienceMs: PATIENCE_MS });
        return c.json(serverList(survey, c.var.caller, filter), 200, PRIVATE);
      })
  );
}
