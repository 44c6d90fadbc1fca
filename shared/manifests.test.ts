import { expect, test } from "vitest";
import { parseManifests } from "./manifests.ts";

const fleet = "apiVersion: agones.dev/v1\nkind: Fleet\nmetadata:\n  name: a\nnote: |\n  one\n  two\n";
const parsed = { apiVersion: "agones.dev/v1", kind: "Fleet", metadata: { name: "a" }, note: "one\ntwo\n" };
const head = "apiVersion: v1\nkind: Thing\n";

test.each([
  ["plain YAML", fleet],
  ["CRLF", fleet.replaceAll("\n", "\r\n")],
  ["a byte-order mark", `\uFEFF${fleet}`],
  ["UTF-16", Buffer.from(`\uFEFF${fleet}`, "utf16le")],
  ["empty documents", `---\n# nothing\n---\n${fleet}---\n`],
  ["JSON indented with tabs", JSON.stringify(parsed, null, "\t")],
  ["a List", JSON.stringify({ apiVersion: "v1", kind: "List", items: [parsed] })],
])("reads %s", (_, content) => {
  expect(parseManifests(content, "f.yaml")).toEqual([parsed]);
});

test("reads several documents, and none", () => {
  expect(parseManifests(`\uFEFF${fleet}---\n\uFEFF${fleet}`, "f.yaml")).toEqual([parsed, parsed]);
  expect(parseManifests("", "f.yaml")).toEqual([]);
});

test.each([
  ["9223372036854775807", 9223372036854775807n],
  ["7", 7],
  ["0644", 0o644],
  ["2027-01-02T03:04:05Z", "2027-01-02T03:04:05Z"],
  ["12:30", "12:30"],
  ["{<<: {a: 1}, b: 2}", { a: 1, b: 2 }],
])("reads the value %s as kubectl does", (text, value) => {
  expect(parseManifests(`${head}value: ${text}`, "f.yaml")[0].value).toEqual(value);
});

test("keeps __proto__ as a plain key", () => {
  const [{ value }] = parseManifests(`${head}value: {__proto__: {a: 1}}`, "f.yaml");
  expect(Object.entries(value)).toEqual([["__proto__", { a: 1 }]]);
});

const laughs = Array.from({ length: 9 }, (_, i) => `a${i + 1}: &a${i + 1} [${Array(9).fill(`*a${i}`)}]`).join("\n");

test.each([
  ["bad syntax", `${head}a: b: c\n`, /^f\.yaml:3: /],
  ["a code fence", `\`\`\`yaml\n${head}\`\`\`\n`, /^f\.yaml:1: .*code fence/],
  ["a // comment", `// mine\n${JSON.stringify(parsed)}`, /^f\.yaml:1: .*starts with #/],
  ["a no-break space", head.replace(" ", "\u00a0"), /^f\.yaml:1: .*no-break space/],
  ["a repeated key", `${head}a: 1\na: 2\n`, /^f\.yaml:4: .*unique/],
  ["a missing kind", `${head}---\napiVersion: v1\n`, /^f\.yaml:4: kind is missing/],
  ["a bad item", "apiVersion: v1\nkind: List\nitems:\n- 5\n", /^f\.yaml:4: expected an object/],
  ["exploding aliases", `${head}a0: &a0 x\n${laughs}`, /^f\.yaml:1: .*alias/],
  ["an alias within itself", `${head}a: &a [*a]`, /^f\.yaml:1: .*alias/],
  ["bytes that are not text", new Uint8Array([0x61, 0xe9, 0x20]), /^f\.yaml: not valid UTF-8/],
])("names the cause of %s", (_, content, message) => {
  expect(() => parseManifests(content, "f.yaml")).toThrow(message);
});
