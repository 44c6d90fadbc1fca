import { integer, setting } from "./declare.ts";

export const reconcile = {
  tickSeconds: setting("TICK_SECONDS", "60", integer(1, 600), "The interval of the cron trigger."),
};
