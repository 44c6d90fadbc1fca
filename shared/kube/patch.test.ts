import * as fc from "fast-check";
import { expect, test } from "vitest";
import { canonicalJson, isRecord, own, parseJson, stringifyJson } from "../json.ts";
import { difference } from "./patch.ts";

/** RFC 7386. */
function merged(target, patch) {
  if (!isRecord(patch)) return patch;
  const base = isRecord(target) ? target : {};
  const changed = Object.entries(patch).map(([key, value]) => [key, merged(own(base, key), value)]);
  const all = new Map([...Object.entries(base), ...changed]);
  return Object.fromEntries([...all].filter(([, value]) => value !== null));
}

const key = fc.constantFrom("a", "b", "a/b", "~0", "0", "", "constructor", "__proto__", "toJSON", "hasOwnProperty");
const { object } = fc.letrec((tie) => ({
  object: fc.array(fc.tuple(key, tie("value")), { maxLength: 3 }).map(Object.fromEntries),
  value: fc.oneof(
    { maxDepth: 2 },
    fc.constantFrom(1, "1", true, 2n ** 62n, 2n ** 62n + 1n),
    fc.array(tie("value"), { maxLength: 2 }),
    tie("object"),
  ),
}));

test("the difference, merged into what was read, gives what was wanted", async () => {
  const property = fc.property(object, object, (before, after) => {
    const patch = parseJson(stringifyJson(difference(before, after) ?? {}));
    expect(canonicalJson(merged(before, patch))).toBe(canonicalJson(after));
    expect(difference(before, parseJson(stringifyJson(before)))).toBeUndefined();
  });
  await fc.assert(property, { seed: 6, numRuns: 3000 });
});

test("only what changed is sent", () => {
  const read = { metadata: { labels: { a: "1", b: "2" } }, status: { state: "Ready", address: "x" } };
  const wanted = { metadata: { labels: { a: "1" } }, status: { ...read.status, state: "Allocated" } };
  expect(difference(read, wanted)).toEqual({ metadata: { labels: { b: null } }, status: { state: "Allocated" } });
});
