import * as z from "zod";
import { isRecord, MAX_DEPTH, parseJson } from "../../shared/json.ts";
import type { Stored } from "../../shared/kube/objects.ts";
import { Refusal } from "../refusal.ts";

/** The API server takes objects of up to 3 MiB, and a review holds two. */
export const MAX_REVIEW_BYTES = 7 * 1024 * 1024;

const stored = z.custom<Stored>(
  (value) => isRecord(value) && isRecord(value.metadata),
  "must be an object with metadata",
);

const review = z.object({
  request: z.object({
    uid: z.string(),
    kind: z.object({ group: z.string(), kind: z.string() }),
    object: stored,
    /** Only an update has one. */
    oldObject: stored.nullish(),
    options: z.object({ fieldValidation: z.string().optional() }).nullish(),
  }),
});

export type AdmissionRequest = z.output<typeof review>["request"];

export interface Verdict {
  allowed: boolean;
  status?: { code: number; message: string };
  warnings?: string[];
  patchType?: "JSONPatch";
  patch?: string;
}

export function readReview(text: string): AdmissionRequest {
  let body: unknown;
  try {
    body = parseJson(text);
  } catch {
    throw new Refusal("InvalidArgument", `the body must be JSON, nested at most ${MAX_DEPTH} deep`);
  }
  const { data, error } = review.safeParse(body);
  if (data) return data.request;
  const problems = error.issues.map(({ path, message }) => `${path.join(".")}: ${message}`);
  throw new Refusal("InvalidArgument", `the body is not an AdmissionReview: ${problems.join("; ")}`);
}

export function denial(message: string): Verdict {
  return { allowed: false, status: { code: 400, message } };
}
