import { expect, test } from "vitest";
import { parseQuantity } from "./quantity.ts";

test.each([
  ["500m", 500_000_000n],
  [0.5, 500_000_000n],
  ["-.5", -500_000_000n],
  ["1.5Ki", 1536_000_000_000n],
  ["2e3", 2000_000_000_000n],
  ["1E", 10n ** 27n],
  ["0.1n", 1n],
  ["64MB", undefined],
  ["", undefined],
  ["1e99999", undefined],
])("%j is %s billionths", (text, value) => expect(parseQuantity(text)).toBe(value));
