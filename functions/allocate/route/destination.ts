import type { Allocation, AllocationRequest } from "../../../shared/resources/allocation.ts";
import type { Location } from "../../../shared/settings/clusters.ts";
import type { Key } from "../claim/keys.ts";
import type { Effort } from "../effort.ts";
import type { Pool } from "../pool/pool.ts";

export interface Rankable {
  name: string;
  priority: number;
  weight: number;
  location?: Location;
}

export interface Attempt {
  request: AllocationRequest;
  effort: Effort;
  key?: Key;
  /** False while the request may still wait. */
  isLastTry: boolean;
}

/** Somewhere to get a server from: a cluster behind this host, or another allocator. */
export interface Destination extends Rankable {
  /** Undefined if it is full. Any refusal but InDoubt means that it took no server. */
  allocate(attempt: Attempt): Promise<Allocation | undefined>;
  /** Whether it failed lately, and so is tried last. */
  isSick(effort: Effort): boolean;
  /** Where a waiting request hears of a free server. */
  pool?(request: AllocationRequest): Pool;
}
