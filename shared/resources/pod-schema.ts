import { own } from "../json.ts";
import published from "./generated/kubernetes.json" with { type: "json" };
import type { Schema } from "./schema.ts";

const text: Schema = { type: "string" };

/** Fields of Kubernetes releases later than the one whose schema is committed. */
const LATER_FIELDS: Record<string, Record<string, Schema>> = {
  PodSpec: {
    workloadRef: { type: "object", properties: { name: text, podGroup: text, podGroupReplicaKey: text } },
    schedulingGroup: { type: "object", properties: { podGroupName: text } },
  },
  PodCertificateProjection: { userAnnotations: { type: "object", additionalProperties: text } },
  Toleration: { operator: { type: "string", enum: ["Equal", "Exists", "Gt", "Lt"] } },
};

/** One of Kubernetes's own types, by its short name. `Quantity` and `IntOrString` are left to the caller. */
export function kubernetesType(name: string): Schema {
  const schema = own<Schema>(published, name);
  if (!schema) throw new Error(`the pod template's schema has no type ${name}`);
  const later = own(LATER_FIELDS, name);
  return later ? { ...schema, properties: { ...schema.properties, ...later } } : schema;
}
