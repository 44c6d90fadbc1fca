import type { Server } from "./snapshot/records.ts";

/** Hears what a reconciler sees and does, for metrics. Calls are frequent and must be cheap. */
export interface Observer {
  /** A server appeared (`from` is undefined) or changed state. */
  transition?(server: Server, from: Server["state"]): void;
  /** A pass ended, having planned this many servers and families. */
  passed?(planned: number): void;
  /** A write was refused because its read was stale. */
  conflict?(table: string): void;
}
