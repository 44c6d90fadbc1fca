import { type Context, Hono } from "hono";
import { MAX_DEPTH, nestsDeeperThan } from "../../shared/json.ts";
import { isAutopilot } from "../../shared/kube/cloud.ts";
import { limitBody } from "../body.ts";
import type { AppEnv, Host } from "../host.ts";
import { mutate } from "./mutate.ts";
import { type AdmissionRequest, denial, MAX_REVIEW_BYTES, readReview, type Verdict } from "./review.ts";
import { validate } from "./validate.ts";

function answer(decide: (request: AdmissionRequest, c: Context<AppEnv>) => Verdict | Promise<Verdict>) {
  return async (c: Context<AppEnv>) => {
    const request = readReview(await c.req.text());
    const verdict = [request.object, request.oldObject].some((object) => nestsDeeperThan(MAX_DEPTH, object))
      ? denial(`the object is nested more than ${MAX_DEPTH} deep`)
      : await decide(request, c);
    const response = { uid: request.uid, ...verdict };
    return c.json({ apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", response });
  };
}

/** They need no credential, because they store nothing and judge only what they are sent. */
export function admissionRoutes({ settings, clusters: [home], now }: Host) {
  let autopilot: boolean | undefined;
  return new Hono<AppEnv>()
    .post(
      "/mutate",
      limitBody(MAX_REVIEW_BYTES),
      answer((request) => mutate(request, settings.gates)),
    )
    .post(
      "/validate",
      limitBody(MAX_REVIEW_BYTES),
      answer(async (request, c) => {
        autopilot ??= await isAutopilot(home.kube.with({ budget: c.var.budget }), settings.cloudProduct);
        return validate(request, { ...settings, autopilot, now: now() });
      }),
    );
}
