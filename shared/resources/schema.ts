/** The part of OpenAPI 3.0 that CRDs and the pod template's schema use. */
export interface Schema {
  $ref?: string;
  type?: string;
  format?: string;
  enum?: string[];
  required?: string[];
  properties?: Record<string, Schema>;
  additionalProperties?: Schema;
  items?: Schema;
  [keyword: string]: unknown;
}
