import { canonicalJson, isRecord, own } from "../json.ts";
import { parseQuantity, type Quantity } from "../quantity.ts";
import type { GameServerTemplate } from "./fleet.ts";
import { kubernetesType } from "./pod-schema.ts";
import type { Schema } from "./schema.ts";

const TEMPLATE: Schema = {
  properties: {
    metadata: { $ref: "ObjectMeta" },
    spec: {
      properties: {
        template: { $ref: "PodTemplateSpec" },
        counters: { additionalProperties: {} },
        lists: { additionalProperties: {} },
      },
    },
  },
};

/**
 * Fields that a Go client adds or drops when they are 0, false or {}. Anywhere else those values say something:
 * `automountServiceAccountToken: false`, `runAsUser: 0`, `labelSelector: {}`.
 */
const ZERO_IS_ABSENT = new Set(
  `metadata spec resources health sdkServer preference podAffinityTerm divisor generation count initialCapacity
  disabled hostNetwork hostPID hostIPC stdin stdinOnce tty readOnly sslEnabled chapAuthDiscovery chapAuthSession
  hostPort partition initialDelaySeconds timeoutSeconds periodSeconds successThreshold failureThreshold`.split(/\s+/),
);
/** The only fields in which empty text differs from none. */
const EMPTY_TEXT_MATTERS = new Set(["storageClassName", "volumeAttributesClassName"]);

function saysNothing(key: string, value: unknown, schema: Schema | undefined): boolean {
  if (value === null || value === undefined || key === "immutableReplicas") return true;
  if (value === "") return !EMPTY_TEXT_MATTERS.has(key);
  if (Array.isArray(value)) return value.length === 0;
  if (isRecord(value)) return Object.keys(value).length === 0 && (ZERO_IS_ABSENT.has(key) || isMap(schema));
  return !value && ZERO_IS_ABSENT.has(key);
}

const isMap = (schema: Schema | undefined) => schema?.additionalProperties !== undefined;

function meaning(value: unknown, declared: Schema | undefined): unknown {
  if (declared?.$ref === "Quantity") return parseQuantity(value as Quantity) ?? value;
  if (Array.isArray(value)) return value.map((item) => meaning(item, declared?.items));
  if (!isRecord(value)) return value;
  const schema = declared?.$ref ? kubernetesType(declared.$ref) : declared;
  const entries = Object.entries(value).flatMap(([key, item]) => {
    const field = schema?.additionalProperties ?? own(schema?.properties, key);
    const meant = meaning(item, field);
    return !isMap(schema) && saysNothing(key, meant, field) ? [] : [[key, meant]];
  });
  return Object.fromEntries(entries);
}

/** Text that is equal for two templates exactly when they mean the same, however each was spelled. */
export function templateMeaning(template: GameServerTemplate): string {
  return canonicalJson(meaning(template, TEMPLATE));
}
