// What the status routes answer, for the page and for `berth status`. Times are milliseconds since the epoch.

/** Servers by phase. `starting` is any state before Ready; `failed` is Unhealthy or Error. */
export interface Tally {
  allocated: number;
  reserved: number;
  ready: number;
  starting: number;
  failed: number;
  leaving: number;
}

const PHASES = new Map<string, keyof Tally>([
  ["Allocated", "allocated"],
  ["Reserved", "reserved"],
  ["Ready", "ready"],
  ["Unhealthy", "failed"],
  ["Error", "failed"],
  ["Shutdown", "leaving"],
]);

export const phaseOf = (state: string) => PHASES.get(state) ?? "starting";

export interface Note {
  /** `stuck` will not pass by itself. */
  level: "stuck" | "warning" | "info";
  text: string;
}

export interface FleetView {
  name: string;
  namespace: string;
  desired: number;
  servers: Tally;
  /** Set while servers of an older template remain. */
  rollout?: { updated: number; outdated: number };
  /** Counters and lists, summed. */
  load: { key: string; count: number; capacity: number }[];
  notes: Note[];
}

export interface AutoscalerView {
  name: string;
  namespace: string;
  fleet: string;
  policy: string;
  current: number;
  desired: number;
  state: "working" | "limited" | "failing" | "new";
  message?: string;
}

export interface NodeView {
  name: string;
  servers: Tally;
  trouble?: string;
}

export interface ClusterView {
  name: string;
  /** When the rest was read. Null if it never was. */
  readAt: number | null;
  /** Why it cannot be read now. */
  error?: string;
  reconciledAt: number | null;
  /** Absent if nothing is reconciling. */
  reconciler?: string;
  servers: Tally;
  fleets: FleetView[];
  autoscalers: AutoscalerView[];
  /** Those with the most Allocated servers first. */
  nodes: NodeView[];
}

export interface Overview {
  now: number;
  clusters: ClusterView[];
}

export interface ServerView {
  name: string;
  namespace: string;
  fleet: string;
  state: string;
  node: string;
  address: string;
  createdAt: number;
  /** One `key=value` a line. */
  labels: string;
  /** One counter or list a line. */
  load: string;
}

export interface EventView {
  namespace: string;
  kind: string;
  name: string;
  isWarning: boolean;
  reason: string;
  message: string;
  at: number;
}

export interface ServerList {
  now: number;
  matches: number;
  offset: number;
  servers: ServerView[];
  events: EventView[];
}

export const PAGE_LENGTH = 25;

export const sizeOf = (tally: Tally): number => Object.values(tally).reduce((sum, count) => sum + count);

/** A span in its largest whole unit. */
export function span(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  if (seconds < 120) return `${seconds} s`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)} min`;
  return seconds < 172_800 ? `${Math.floor(seconds / 3600)} h` : `${Math.floor(seconds / 86_400)} d`;
}

export function reconciliation({ reconciledAt, reconciler }: ClusterView, now: number): string {
  if (reconciledAt === null) return "never reconciled";
  const age = span(now - reconciledAt);
  return reconciler ? `reconciled ${age} ago by ${reconciler}` : `not reconciled for ${age}`;
}
