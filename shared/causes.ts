import { stringifyJson } from "./json.ts";
import {
  annotationKeyProblem,
  annotationsBytes,
  labelKeyProblem,
  labelValueProblem,
  MAX_ANNOTATIONS_BYTES,
} from "./syntax.ts";

/** One reason why an object is invalid, as it appears in a Status's `details.causes`. */
export interface Cause {
  reason: `FieldValue${"Invalid" | "Required" | "Forbidden" | "NotSupported" | "TooLong" | "Duplicate" | "NotFound" | "TooMany"}`;
  field: string;
  message: string;
}

const show = (value: unknown) => stringifyJson(value ?? null).slice(0, 300);

export function invalid(field: string, value: unknown, detail: string): Cause {
  return { reason: "FieldValueInvalid", field, message: `Invalid value: ${show(value)}: ${detail}` };
}

export function required(field: string, detail: string): Cause {
  return { reason: "FieldValueRequired", field, message: `Required value: ${detail}` };
}

export function forbidden(field: string, detail: string): Cause {
  return { reason: "FieldValueForbidden", field, message: `Forbidden: ${detail}` };
}

export function notSupported(field: string, value: unknown, supported: readonly string[]): Cause {
  const message = `Unsupported value: ${show(value)}: supported values: ${supported.map(show).join(", ")}`;
  return { reason: "FieldValueNotSupported", field, message };
}

export function tooLong(field: string, mostBytes: number): Cause {
  return { reason: "FieldValueTooLong", field, message: `Too long: may not be more than ${mostBytes} bytes` };
}

type Pairs = Readonly<Record<string, string>> | null | undefined;

export function labelCauses(labels: Pairs, field: string): Cause[] {
  return Object.entries(labels ?? {}).flatMap(([key, value]) => {
    const [badKey, badValue] = [labelKeyProblem(key), labelValueProblem(value)];
    return [...(badKey ? [invalid(field, key, badKey)] : []), ...(badValue ? [invalid(field, value, badValue)] : [])];
  });
}

export function annotationCauses(annotations: Pairs, field: string): Cause[] {
  if (!annotations) return [];
  const causes = Object.keys(annotations).flatMap((key) => {
    const problem = annotationKeyProblem(key);
    return problem ? [invalid(field, key, problem)] : [];
  });
  if (annotationsBytes(annotations) > MAX_ANNOTATIONS_BYTES) causes.push(tooLong(field, MAX_ANNOTATIONS_BYTES));
  return causes;
}

export function describeCauses(causes: readonly Cause[]): string {
  const text = causes.map(({ field, message }) => `${field}: ${message}`).join(", ");
  return causes.length > 1 ? `[${text}]` : text;
}

/** The 422 Status with which Kubernetes refuses an object. */
export function invalidStatus(details: { group: string; kind: string; name: string }, causes: readonly Cause[]) {
  return {
    kind: "Status",
    apiVersion: "v1",
    metadata: {},
    status: "Failure",
    message: `${details.kind}.${details.group} ${show(details.name)} is invalid: ${describeCauses(causes)}`,
    reason: "Invalid",
    details: { ...details, causes },
    code: 422,
  };
}
