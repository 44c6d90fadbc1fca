import jsonPatch from "fast-json-patch";
import { isRecord, own } from "../json.ts";

export type MergePatch = Record<string, unknown>;

/** Leaves out what both sides share by reference, and hides bigints, on which `compare` throws. */
function comparable(value: unknown, other: unknown): unknown {
  if (typeof value === "bigint") return `${value}n`;
  if (Array.isArray(value)) return value.map((item) => comparable(item, undefined));
  if (!isRecord(value)) return value;
  const kept: Record<string, unknown> = Object.create(null);
  for (const [key, item] of Object.entries(value)) {
    const twin = isRecord(other) ? own(other, key) : undefined;
    if (item !== undefined && item !== twin) kept[key] = comparable(item, twin);
  }
  return kept;
}

/**
 * What turns `before` into `after`, or undefined if they are equal. It is a merge patch because that always
 * applies, so a stale one fails as a conflict and not as a missing path, and because it leaves alone the
 * fields that a slim copy does not hold.
 */
export function difference(before: object, after: object): MergePatch | undefined {
  const changes = jsonPatch.compare(comparable(before, after) as object, comparable(after, before) as object);
  if (changes.length === 0) return undefined;
  const patch: MergePatch = Object.create(null);
  for (const { path } of changes) {
    const keys = path.split("/").slice(1).map(jsonPatch.unescapePathComponent);
    let [from, into] = [after as Record<string, unknown>, patch];
    for (const [depth, key] of keys.entries()) {
      const value = own(from, key);
      if (depth === keys.length - 1 || !isRecord(value)) {
        into[key] = value ?? null;
        break;
      }
      into[key] ??= Object.create(null);
      [from, into] = [value, into[key] as MergePatch];
    }
  }
  return patch;
}
