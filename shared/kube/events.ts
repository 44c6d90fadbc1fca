import { timestamp } from "../time.ts";
import type { Kind } from "./kinds.ts";
import type { Draft, KubeEvent, Meta, Stored } from "./objects.ts";

export type Notice = Pick<KubeEvent, "type" | "reason" | "message">;

const MAX_MESSAGE_LENGTH = 1024;

export function draftEvent(
  { apiVersion, kind }: Kind<Stored>,
  { name, namespace, uid }: Meta,
  { type, reason, message }: Notice,
  component: string,
  now: number,
): Draft<KubeEvent> {
  return {
    metadata: { generateName: `${name.slice(0, 50)}-`, namespace },
    involvedObject: { apiVersion, kind, name, namespace, uid },
    type,
    reason,
    message: message.slice(0, MAX_MESSAGE_LENGTH),
    source: { component },
    count: 1,
    firstTimestamp: timestamp(now),
    lastTimestamp: timestamp(now),
  };
}
