import * as z from "zod";
import { QUANTITY } from "../../shared/quantity.ts";
import { templateMetadata } from "../../shared/resources/fleet.ts";
import { podTemplate } from "../../shared/resources/gameserver.ts";
import { kubernetesType } from "../../shared/resources/pod-schema.ts";
import type { Schema } from "../../shared/resources/schema.ts";

const SCALARS: Record<string, Schema> = {
  IntOrString: { "x-kubernetes-int-or-string": true },
  // Untyped, because int-or-string would refuse `cpu: 0.5`, which a pod accepts.
  Quantity: { "x-kubernetes-preserve-unknown-fields": true, pattern: QUANTITY.source },
  Time: { type: "string", format: "date-time", nullable: true },
};

/** A CRD cannot hold references. */
export function inlined(name: string): Schema {
  const text = JSON.stringify(SCALARS[name] ?? kubernetesType(name));
  return JSON.parse(text, (_key, value) => (value?.$ref ? inlined(value.$ref) : value));
}

/** The structural schema of a definition, with `pod` wherever it holds a pod template. */
export function structuralSchema(definition: z.ZodType, pod: Schema): Schema {
  return z.toJSONSchema(definition, {
    target: "openapi-3.0",
    io: "input",
    unrepresentable: "any",
    override({ zodSchema, jsonSchema }) {
      const source: unknown = zodSchema;
      if (source === podTemplate) Object.assign(jsonSchema, pod);
      if (source === templateMetadata) Object.assign(jsonSchema, inlined("ObjectMeta"));
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      if (jsonSchema["x-kubernetes-int-or-string"]) delete jsonSchema.anyOf;
      delete jsonSchema.propertyNames;
    },
  }) as Schema;
}
