// Written by `npm run generate`.

export interface AllocationRequest {
  /** `default` if unset. */
  namespace?: string;
  /** Tried in order. Any Ready server if unset. */
  gameServerSelectors?: Array<{
    matchLabels?: Record<string, string>;
    matchExpressions?: Array<{
      key: string;
      operator?: "In" | "NotIn" | "Exists" | "DoesNotExist";
      values?: Array<string>;
    }>;
    gameServerState?: "Ready" | "Allocated";
    players?: {
      minAvailable?: number | string;
      maxAvailable?: number | string;
    };
    counters?: Record<string, {
      minCount?: number | string;
      maxCount?: number | string;
      minAvailable?: number | string;
      maxAvailable?: number | string;
    }>;
    lists?: Record<string, {
      containsValue?: string;
      minAvailable?: number | string;
      maxAvailable?: number | string;
    }>;
  }>;
  scheduling?: "Packed" | "Distributed";
  priorities?: Array<{
    type?: "Counter" | "List";
    key?: string;
    order?: "Ascending" | "Descending";
  }>;
  /** Added to the server. */
  metadata?: {
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
  };
  /** Changes to the server's counters, stored with the claim. */
  counters?: Record<string, {
    action?: "Increment" | "Decrement";
    amount?: number | string;
    capacity?: number | string;
  }>;
  /** Changes to the server's lists, stored with the claim. */
  lists?: Record<string, {
    addValues?: Array<string>;
    deleteValues?: Array<string>;
    capacity?: number | string;
  }>;
  multiClusterSetting?: {
    enabled?: boolean;
    policySelector?: {
      matchLabels?: Record<string, string>;
      matchExpressions?: Array<{
        key: string;
        operator?: "In" | "NotIn" | "Exists" | "DoesNotExist";
        values?: Array<string>;
      }>;
    };
  };
  /** Chooses among the clusters behind the Worker. */
  routing?: {
    players?: Array<{
      latencyMs?: Record<string, number>;
    }>;
    maxLatencyMs?: number;
    location?: {
      latitude?: number;
      longitude?: number;
    };
    avoidClusters?: Array<string>;
  };
}

export interface Allocation {
  gameServerName: string;
  /** Where players connect. */
  address: string;
  ports: Array<{
    name: string;
    port: number;
  }>;
  addresses: Array<{
    type: string;
    address: string;
  }>;
  nodeName: string;
  /** The cluster's name, or the remote allocator's endpoint. */
  source: string;
  metadata: {
    labels: Record<string, string>;
    annotations: Record<string, string>;
  };
  counters: Record<string, {
    /** A 64-bit integer, in decimal. */
    count: string;
    /** A 64-bit integer, in decimal. */
    capacity: string;
  }>;
  lists: Record<string, {
    values: Array<string>;
    /** A 64-bit integer, in decimal. */
    capacity: string;
  }>;
}

export type RefusalReason = "InvalidArgument" | "FailedPrecondition" | "Unauthenticated" | "PermissionDenied" | "NotFound" | "Cancelled" | "Gone" | "TooLarge" | "KeyReused" | "Full" | "Internal" | "Overloaded" | "Unavailable" | "InDoubt" | "HomeUnreachable";
