import { integer, setting } from "./declare.ts";

export const allocate = {
  fullStatus: setting(
    "HTTP_UNALLOCATED_STATUS_CODE",
    "429",
    integer(400, 599),
    "The HTTP status that means no server is free.",
  ),
  keySeconds: setting("IDEMPOTENCY_KEY_SECONDS", "300", integer(90, 86_400), "How long an idempotency key is kept."),
};
