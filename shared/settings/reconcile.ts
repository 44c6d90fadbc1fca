import { integer, setting } from "./declare.ts";

export const reconcile = {
  tickSeconds: setting("TICK_SECONDS", "60", integer(1, 600), "The interval of the cron trigger."),
  maxPendingPods: setting(
    "MAX_POD_PENDING_COUNT",
    "5000",
    integer(1),
    "How many of a set's servers may be on their way to Ready at once.",
  ),
};
