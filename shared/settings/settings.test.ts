import { expect, test } from "vitest";
import { readDeclared } from "./declare.ts";
import { HOST_SETTINGS } from "./host.ts";
import { readSettings, SETTINGS } from "./settings.ts";

const ALL = { ...SETTINGS, ...HOST_SETTINGS };
const WRONG = "{not valid";
const checked = Object.values(ALL).filter(({ schema }) => schema.safeParse(WRONG).data !== WRONG);

test("each variable is declared once, and its default is valid", () => {
  const variables = [SETTINGS, HOST_SETTINGS].flatMap(Object.values).map(({ variable }) => variable);
  expect(new Set(variables).size).toBe(variables.length);
  expect(Object.keys(readDeclared(ALL, {}))).toHaveLength(variables.length);
});

test.each(checked)("a wrong $variable names itself", ({ variable }) => {
  expect(() => readDeclared(ALL, { [variable]: WRONG })).toThrow(new RegExp(`^${variable}[.:]`));
});

test.each([
  [{ FEATURE_GATES: "CountsAndList=true" }, 'FEATURE_GATES: "CountsAndList" is not a feature gate'],
  [{ MIN_PORT: "9000" }, "MIN_PORT: must not be above MAX_PORT"],
  [{ ADDITIONAL_PORT_RANGES: '{"voice":[8000,9000]}' }, "ADDITIONAL_PORT_RANGES.voice: overlaps"],
  [{ MAX_PORT: "x", TICK_SECONDS: "0" }, /TICK_SECONDS.*MAX_PORT|MAX_PORT.*TICK_SECONDS/],
])("%j is refused", (environment, message) => expect(() => readSettings(environment)).toThrow(message));

test("a wrong secret is named but never shown", () => {
  expect(() => readSettings({ API_TOKENS: '[{"token":"hunter2' })).toThrow(/^API_TOKENS: must be valid JSON$/);
});

test("values are read alike from text, from padded text and from wrangler.toml", () => {
  const wanted = readSettings({ MIN_PORT: "7100", ALWAYS_PULL_SIDECAR: "true" });
  expect(wanted).toMatchObject({ minPort: 7100, alwaysPullSidecar: true });
  expect(readSettings({ MIN_PORT: 7100, ALWAYS_PULL_SIDECAR: true })).toEqual(wanted);
  expect(readSettings({ MIN_PORT: "7100\r\n", ALWAYS_PULL_SIDECAR: " True", MAX_PORT: "" })).toEqual(wanted);
});
