import { annotationCauses, type Cause, labelCauses, tooLong } from "../causes.ts";
import type { Meta } from "../kube/objects.ts";
import type { Settings } from "../settings/settings.ts";
import { MAX_LABEL_LENGTH } from "../syntax.ts";

/** What validity depends on, besides the object. Clients rely on each cause's type, field and place in the list. */
export interface Rules extends Pick<Settings, "gates" | "minPort" | "maxPort" | "additionalPortRanges"> {
  autopilot: boolean;
  now: number;
}

/** Names become label values. */
export function nameCauses({ name = "" }: Partial<Meta>): Cause[] {
  return name.length > MAX_LABEL_LENGTH ? [tooLong("metadata.name", MAX_LABEL_LENGTH)] : [];
}

export function metadataCauses(metadata: Partial<Meta> | null | undefined, field: string): Cause[] {
  return [
    ...labelCauses(metadata?.labels, `${field}.labels`),
    ...annotationCauses(metadata?.annotations, `${field}.annotations`),
  ];
}
