// Refreshes the committed pod template schema from an API server:
//   kubectl get --raw /openapi/v3/api/v1 | node infra/generate/kubernetes-schema.ts
import { writeFileSync } from "node:fs";
import { json } from "node:stream/consumers";
import type { Schema } from "../../shared/resources/schema.ts";

const TARGET = new URL("../../shared/resources/generated/kubernetes.json", import.meta.url);

const { components } = (await json(process.stdin)) as { components: { schemas: Record<string, Schema> } };
const types = new Map<string, Schema>();

function refer(reference: string): Schema {
  const fullName = reference.slice(reference.lastIndexOf("/") + 1);
  const name = fullName.slice(fullName.lastIndexOf(".") + 1);
  const schema = components.schemas[fullName];
  if (!schema) throw new Error(`the document has no ${fullName}`);
  if (!schema.oneOf && !types.has(name)) types.set(name, compact(schema));
  return { $ref: name };
}

// Defaults would be written into users' templates, and list keys would refuse what pods allow, such as a repeated
// variable. So only the shape is kept.
function compact(schema: Schema): Schema {
  const reference = schema.$ref ?? (schema.allOf as Schema[] | undefined)?.[0]?.$ref;
  if (reference) return refer(reference);
  const { type, format, required, properties, additionalProperties, items } = schema;
  return {
    type,
    format,
    enum: schema.enum,
    required,
    properties:
      properties && Object.fromEntries(Object.entries(properties).map(([key, field]) => [key, compact(field)])),
    additionalProperties: additionalProperties && compact(additionalProperties),
    items: items && compact(items),
  };
}

refer("io.k8s.api.core.v1.PodTemplateSpec");
const lines = [...types.keys()].sort().map((name) => `"${name}":${JSON.stringify(types.get(name))}`);
writeFileSync(TARGET, `{\n${lines.join(",\n")}\n}\n`);
