import { integer, setting } from "./declare.ts";

export const allocate = {
  fullStatus: setting(
    "HTTP_UNALLOCATED_STATUS_CODE",
    "429",
    integer(400, 599),
    "The HTTP status that means no server is free.",
  ),
  patienceMs: setting(
    "CLUSTER_PATIENCE_MS",
    "600",
    integer(10, 10_000),
    "How long a cluster may take to show a free server before another is tried.",
  ),
  keySeconds: setting("IDEMPOTENCY_KEY_SECONDS", "300", integer(90, 86_400), "How long an idempotency key is kept."),
};
