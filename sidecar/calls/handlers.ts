import type { DescMethod, Message, MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import type { GameServerStatus } from "../../shared/resources/gameserver.ts";
import { CODE, SdkError } from "../errors.ts";
import type { Session } from "../session.ts";

type Methods = Record<string, Pick<DescMethod, "input" | "output" | "methodKind">>;

/**
 * One function for each unary call of a service. Each checks and submits without waiting in between, so two calls
 * never both take the last slot.
 */
export type Handlers<Service extends { method: Methods }, M extends Methods = Service["method"]> = {
  [Name in keyof M as M[Name]["methodKind"] extends "unary" ? Name : never]: (
    session: Session,
    request: MessageShape<M[Name]["input"]>,
  ) => keyof MessageShape<M[Name]["output"]> extends keyof Message ? void : MessageInitShape<M[Name]["output"]>;
};

// etcd takes objects of 1.5 MiB, and the rest of the server needs room too.
const MAX_VALUES_BYTES = 1024 * 1024;

const bytesOf = (values: readonly string[] | null | undefined) =>
  (values ?? []).reduce((sum, value) => sum + Buffer.byteLength(value) + 3, 0);

/** Refuses list values or player ids that would make the server too large to store. */
export function requireRoom(status: GameServerStatus | undefined, added: string[], removed?: string[]): void {
  const held = Object.values(status?.lists ?? {}).reduce((sum, { values }) => sum + bytesOf(values), 0);
  const growth = bytesOf(added) - bytesOf(removed);
  if (growth > 0 && held + bytesOf(status?.players?.ids) + growth > MAX_VALUES_BYTES) {
    throw new SdkError(`list values and player ids may total ${MAX_VALUES_BYTES} bytes`, CODE.invalidArgument);
  }
}
