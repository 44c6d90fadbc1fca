import * as fc from "fast-check";
import { expect, test } from "vitest";
import { currentMatch, fateOf, MARKS, withMark } from "./marks.ts";

const at = (version, annotations, state = "Allocated") => ({
  metadata: { resourceVersion: String(version), annotations },
  status: { state },
});

function claimed(server, isolate) {
  const base = Number(server.metadata.resourceVersion);
  const stamp = String(base).padStart(6, "0");
  const mark = { base, match: currentMatch(server) ?? base, stamp, isolate, holders: [] };
  return at(base + 1, { [MARKS]: withMark(server, mark), "agones.dev/last-allocated": `00:00:00.000${stamp}Z` });
}

test("a write's fate is told rightly or called unknown, and the annotation stays small", async () => {
  const writers = fc.array(fc.constantFrom("us", "them", "game"), { minLength: 1, maxLength: 400, size: "max" });
  const property = fc.property(writers, (all) => {
    let server = at(1, {}, "Ready");
    for (const writer of all) {
      const { resourceVersion, annotations } = server.metadata;
      server = writer === "game" ? at(Number(resourceVersion) + 1, annotations) : claimed(server, writer);
    }
    expect(server.metadata.annotations[MARKS]?.length ?? 0).toBeLessThan(3100);
    const fates = all.map((_, index) => fateOf(server, index + 1, ({ isolate }) => isolate === "us"));
    const wrong = fates.filter((fate, index) => {
      if (fate === "unknown") return index >= all.length - 64;
      return all[index] === "us" ? fate.base !== index + 1 : fate !== "lost";
    });
    expect(wrong).toEqual([]);
    expect(fateOf(server, all.length + 1, () => true)).toBe("pending");
  });
  await fc.assert(property, { seed: 1, numRuns: 20 });
});

test("a match lasts through joins, and ends with Ready or a stranger's allocation", () => {
  const joined = claimed(claimed(at(5, {}, "Ready"), "a"), "b");
  const { annotations } = joined.metadata;
  expect(currentMatch(joined)).toBe(5);
  expect(currentMatch(at(8, annotations, "Ready"))).toBeUndefined();
  expect(currentMatch(claimed(at(8, annotations, "Ready"), "a"))).toBe(8);
  expect(currentMatch(at(8, { ...annotations, "agones.dev/last-allocated": "2030-01-01T00:00:00Z" }))).toBeUndefined();
});
