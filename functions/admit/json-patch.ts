import jsonPatch, { type Operation } from "fast-json-patch";
import { isRecord, own } from "../../shared/json.ts";
import { difference, type MergePatch } from "../../shared/kube/patch.ts";

const kindOf = (value: unknown) => (Array.isArray(value) ? "array" : typeof value);

function* operations(target: Record<string, unknown>, patch: MergePatch, parent: string): Generator<Operation> {
  for (const [key, value] of Object.entries(patch)) {
    const [path, given] = [`${parent}/${jsonPatch.escapePathComponent(key)}`, own(target, key)];
    if (value === null) {
      if (given !== undefined) yield { op: "remove", path };
    } else if (isRecord(value) && isRecord(given)) yield* operations(given, value, path);
    else if (given === undefined || given === null || kindOf(given) === kindOf(value)) yield { op: "add", path, value };
  }
}

/**
 * The JSON Patch that gives an object its defaults. A value of the wrong type, such as `eviction: Always`, is left
 * for the schema to refuse: a default in its place would hide the mistake.
 */
export function defaultsPatch(given: object, defaulted: object): Operation[] {
  return [...operations(given as Record<string, unknown>, difference(given, defaulted) ?? {}, "")];
}
