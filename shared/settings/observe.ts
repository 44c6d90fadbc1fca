import * as z from "zod";
import { integer, json, setting, text } from "./declare.ts";

const headerValue = text.regex(/^[\x20-\x7e]*$/, "must be printable ASCII");

export const observe = {
  otlpUrl: setting(
    "OTLP_URL",
    "",
    text.regex(/^$|^https?:\/\/[^\s@]+$/, "must be an http or https URL, without credentials"),
    "Where the Worker pushes its counters and histograms, such as `https://collector.example/v1/metrics`.",
  ),
  otlpHeaders: setting("OTLP_HEADERS", "{}", json(z.record(text, headerValue)), "Headers for it, as JSON. A secret."),
  otlpResource: setting("OTLP_RESOURCE", "{}", json(z.record(text, text)), "More resource attributes, as JSON."),
  // The push must end within the 30 s for which Cloudflare lets work outlive a request.
  otlpSeconds: setting("OTLP_SECONDS", "10", integer(1, 20), "How long after a request its figures are pushed."),
};
