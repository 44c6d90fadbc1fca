import * as z from "zod";
import { integer, json, setting, text } from "./declare.ts";

const port = z.int().min(1).max(65535);

export const pods = {
  minPort: setting("MIN_PORT", "7000", integer(1, 65535), "The first host port of the default range."),
  maxPort: setting("MAX_PORT", "8000", integer(1, 65535), "The last host port of the default range."),
  additionalPortRanges: setting(
    "ADDITIONAL_PORT_RANGES",
    "{}",
    json(z.record(z.string(), z.tuple([port, port]))),
    'More ranges, as `{"name": [first, last]}`.',
  ),
  sidecarImage: setting("SIDECAR_IMAGE", "berth-sidecar:latest", text, "The sidecar's image."),
};

/** What is wrong between settings that are each valid alone. */
export function podSettingsProblems({ minPort, maxPort }: { minPort: number; maxPort: number }): string[] {
  return minPort > maxPort ? ["MIN_PORT: must not be above MAX_PORT"] : [];
}
