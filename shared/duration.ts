const UNIT_MS: Record<string, number> = {
  ns: 1e-6,
  us: 1e-3,
  "\u00b5s": 1e-3,
  "\u03bcs": 1e-3,
  ms: 1,
  s: 1000,
  m: 60_000,
  h: 3_600_000,
};
const TERM = /(\d+(?:\.\d*)?|\.\d+)(ns|[u\u00b5\u03bc]s|ms|s|m|h)/gy;
// Go counts nanoseconds in 64 bits.
const MAX_MS = 2 ** 63 / 1e6;

/** Milliseconds in a Go duration such as `1h30m` or `500ms`. Throws if the text is not one. */
export function parseDuration(text: string): number {
  const terms = text.replace(/^[+-]/, "");
  if (terms === "0") return 0;
  let [ms, read] = [0, 0];
  for (const [term, amount, unit = ""] of terms.matchAll(TERM)) {
    ms += Number(amount) * (UNIT_MS[unit] ?? 0);
    read += term.length;
  }
  if (read === 0 || read < terms.length) throw new Error("must be a duration with units, such as 500ms or 1h30m");
  if (ms > MAX_MS) throw new Error("must be shorter than 292 years");
  return text.startsWith("-") ? -ms : ms;
}
