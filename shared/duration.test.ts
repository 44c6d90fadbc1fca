import { expect, test } from "vitest";
import { parseDuration } from "./duration.ts";

test.each([
  ["0", 0],
  ["1h30m", 5_400_000],
  ["-1.5s", -1500],
  [".5ms", 0.5],
  ["2000\u00b5s", 2],
])("%s is %d ms", (text, ms) => expect(parseDuration(text)).toBe(ms));

test.each(["", "5", "1d", "1h 30m", "h", "9999999h"])("%j is refused", (text) => {
  expect(() => parseDuration(text)).toThrow("must be");
});
