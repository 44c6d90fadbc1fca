import * as z from "zod";
import { json, setting } from "./declare.ts";

export const location = z.object({ latitude: z.number().min(-90).max(90), longitude: z.number().min(-180).max(180) });
export type Location = z.output<typeof location>;

const cluster = z.strictObject({
  name: z.string().regex(/^[A-Za-z0-9][-\w.]{0,62}$/),
  binding: z.string().default("KUBE"),
  priority: z.int().min(0).default(0),
  weight: z.int().min(0).default(1),
  location: location.optional(),
  reconcile: z.boolean().default(true),
});
export type ClusterSettings = z.output<typeof cluster>;

const distinct = (key: "name" | "binding") => (all: ClusterSettings[]) =>
  new Set(all.map((each) => each[key])).size === all.length;

export const clusters = {
  clusters: setting(
    "CLUSTERS",
    '[{"name":"local"}]',
    json(
      z
        .tuple([cluster], cluster)
        .refine(distinct("name"), "names must differ")
        .refine(distinct("binding"), "each cluster needs its own binding"),
    ),
    "The clusters behind the Worker, as a JSON list of `{name, binding, priority, weight, location, reconcile}`.",
  ),
};
