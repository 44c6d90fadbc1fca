import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { generatedFiles, ROOT } from "./files.ts";

test.each(Object.entries(generatedFiles()))("%s is what `node infra/generate/main.ts` writes", (path, text) => {
  expect(readFileSync(new URL(path, ROOT), "utf8")).toBe(text);
});
