import type { Settings } from "../../shared/settings/settings.ts";

/** The settings, and what follows from the cluster that they are applied to. */
export interface Rules extends Settings {
  autopilot: boolean;
}
