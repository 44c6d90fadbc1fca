import { type Document, isMap, isSeq, LineCounter, type Node, parseAllDocuments } from "yaml";
import { toInt64 } from "./int64.ts";
import { isRecord } from "./json.ts";
import { messageOf } from "./log.ts";

export interface Manifest {
  apiVersion: string;
  kind: string;
  metadata?: { name?: string; namespace?: string; [field: string]: unknown };
  [field: string]: unknown;
}

const MAX_LENGTH = 16 * 1024 * 1024;
// The library's measure of how far aliases expand: uses of an anchor times the aliases within it.
const MAX_ALIAS_COUNT = 1000;

// YAML 1.1 is what kubectl reads: it has merge keys and octal file modes. Times stay text.
const YAML_OPTIONS = {
  version: "1.1",
  intAsBigInt: true,
  prettyErrors: false,
  logLevel: "error",
  customTags: (tags) => tags.filter((tag) => typeof tag === "string" || isKubectlTag(tag)),
} satisfies Parameters<typeof parseAllDocuments>[1];

// What comes along when a manifest is copied from a page. The parser's own message would point elsewhere.
const STRAYS: [line: RegExp, cause: string][] = [
  [/^\s*```/, "a Markdown code fence is not part of a manifest"],
  [/^\s*\/\//, "a comment starts with #, not //"],
  [/^[^"'#]*\u00a0/, "a no-break space (U+00A0) stands where a plain space must"],
];

function isKubectlTag({ tag, format }: { tag: string; format?: string }): boolean {
  return format !== "TIME" && !/:(timestamp|binary|omap|pairs|set)$/.test(tag);
}

function narrowIntegers(value: unknown): unknown {
  if (typeof value === "bigint") return toInt64(value);
  if (Array.isArray(value)) return value.map(narrowIntegers);
  if (!isRecord(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, narrowIntegers(item)]));
}

/** The text of a file as editors and shells save it: UTF-8, or UTF-16 behind a byte-order mark. */
function decode(bytes: Uint8Array, source: string): string {
  const mark = ((bytes[0] ?? 0) << 8) | (bytes[1] ?? 0);
  const encoding = mark === 0xfffe ? "utf-16le" : mark === 0xfeff ? "utf-16be" : "utf-8";
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw new Error(`${source}: not valid ${encoding.toUpperCase()} text`);
  }
}

/**
 * The objects in a YAML or JSON file, with lists flattened. Errors read `source:line: cause`.
 * `implied` is the type of an object that names none.
 */
export function parseManifests(content: string | Uint8Array, source: string, implied?: Manifest): Manifest[] {
  if (content.length > MAX_LENGTH) throw new Error(`${source}: larger than ${MAX_LENGTH / 1024 / 1024} MiB`);
  const text = typeof content === "string" ? content : decode(content, source);
  // Files joined with `cat` have a byte-order mark at the start of each part.
  const clean = text.replace(/\r\n?/g, "\n").replace(/^\uFEFF/gm, "");
  const lineCounter = new LineCounter();
  const fault = (offset: number | undefined, cause: string) => {
    const line = lineCounter.linePos(offset ?? 0).line || 1;
    const words = clean.split("\n", line).at(-1) ?? "";
    return new Error(`${source}:${line}: ${STRAYS.find(([stray]) => stray.test(words))?.[1] ?? cause}`);
  };

  function flatten(value: unknown, node: Node | null | undefined): Manifest[] {
    const at = node?.range?.[0];
    if (!isRecord(value)) throw fault(at, "expected an object with apiVersion and kind");
    const manifest = { ...implied, ...value } as Manifest;
    for (const field of ["apiVersion", "kind"]) {
      if (typeof manifest[field] !== "string" || !manifest[field]) throw fault(at, `${field} is missing`);
    }
    if (value.metadata != null && !isRecord(value.metadata)) throw fault(at, "metadata must be an object");
    if (!manifest.kind.endsWith("List") || !("items" in manifest)) return [manifest];
    const items = manifest.items ?? [];
    if (!Array.isArray(items)) throw fault(at, "items must be a list");
    const nodes = isMap(node) ? node.get("items", true) : undefined;
    return items.flatMap((item, index) => flatten(item, isSeq<Node>(nodes) ? nodes.items[index] : node));
  }

  function toValue(document: Document): unknown {
    const [error] = document.errors;
    if (error) throw fault(error.pos[0], error.message);
    try {
      return narrowIntegers(document.toJS({ maxAliasCount: MAX_ALIAS_COUNT }));
    } catch (error) {
      const cause = error instanceof RangeError ? "nested too deeply, or an alias contains itself" : messageOf(error);
      throw fault(document.contents?.range?.[0], cause);
    }
  }

  return [...parseAllDocuments(clean, { ...YAML_OPTIONS, lineCounter })].flatMap((document) => {
    const value = toValue(document);
    return value == null ? [] : flatten(value, document.contents);
  });
}
