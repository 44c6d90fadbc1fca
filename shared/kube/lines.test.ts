import * as fc from "fast-check";
import { expect, test } from "vitest";
import { lines, MAX_LINE_LENGTH } from "./lines.ts";

const line = fc.string({ unit: "grapheme" }).map((text) => JSON.stringify(text));

test("lines come whole however the bytes are cut, and a cut-off last one never comes", async () => {
  const property = fc.property(fc.array(line), line, fc.array(fc.nat(200)), async (whole, cutOff, places) => {
    const bytes = Buffer.from(whole.map((each) => `${each}\n`).join("") + cutOff);
    const cuts = [0, ...places.toSorted((a, b) => a - b), bytes.length];
    const chunks = cuts.slice(1).map((end, at) => bytes.subarray(cuts[at], end));
    expect(await Array.fromAsync(lines(chunks))).toEqual(whole);
  });
  await fc.assert(property, { seed: 7, numRuns: 300 });
});

test("a line that never ends is refused", async () => {
  const endless = Array(MAX_LINE_LENGTH / 65_536 + 1).fill(Buffer.alloc(65_536, "x"));
  await expect(Array.fromAsync(lines(endless))).rejects.toThrow("over");
});
