import type { WriteOptions } from "../../../shared/kube/client.ts";
import type { Notice } from "../../../shared/kube/events.ts";
import type { Kind } from "../../../shared/kube/kinds.ts";
import type { Draft, Meta, Ref, Stored } from "../../../shared/kube/objects.ts";
import type { MergePatch } from "../../../shared/kube/patch.ts";
import type { GameServerSet } from "../../../shared/resources/fleet.ts";
import { keyOf } from "../snapshot/records.ts";

export type TableName = "servers" | "pods" | "sets" | "fleets" | "autoscalers";

export interface About {
  kind: Kind<Stored>;
  metadata: Meta;
}

/** A Kubernetes event. */
export interface Report extends Notice {
  about: About;
  /** Reports on one object with the same topic are sent once a minute. It defaults to the reason and message. */
  topic?: string;
}

type Deed =
  /** Conditional on the target's version. */
  | { do: "patch"; target: Meta; patch: MergePatch; options?: WriteOptions; retires?: true }
  | { do: "delete"; target: Meta }
  | { do: "create-set"; target: Ref; draft: Draft<GameServerSet> }
  /** Only once a live list shows that it has no servers. */
  | { do: "delete-set"; target: Meta }
  /** The server and then its pod. Ports are drawn as it is sent. */
  | { do: "create-server"; target: Ref; set: GameServerSet; serial: number }
  /** Reads the whole server, gives it ports if it lacks them, and creates its pod. */
  | { do: "launch"; target: Meta }
  /** Reads the server's pod and node live, and plans the server again from them. */
  | { do: "confirm"; target: Meta };

export type Action = Deed & {
  table: TableName;
  /** Actions that share it back off together. It defaults to the target. */
  pace?: string;
  /** The least time since the last action of the same pace. */
  gapMs?: number;
  /** Recorded once it succeeds. */
  reports?: Report[];
  done?(): void;
};

export const subjectOf = ({ table, target }: Pick<Action, "table"> & { target: Ref }) => `${table} ${keyOf(target)}`;
export const paceOf = (action: Action) => action.pace ?? subjectOf(action);

export function normal(about: About, reason: string, message: string): Report {
  return { about, type: "Normal", reason, message };
}

export function warning(about: About, reason: string, message: string, topic?: string): Report {
  return { about, type: "Warning", reason, message, topic };
}
