import { resizeCounter, resizeList } from "../../../shared/capacity.ts";
import { add, clamp, subtract } from "../../../shared/int64.ts";
import { own } from "../../../shared/json.ts";
import type { Notice } from "../../../shared/kube/events.ts";
import type { AllocationRequest } from "../../../shared/resources/allocation.ts";
import type { Counter, List } from "../../../shared/resources/gameserver.ts";
import type { Candidate } from "../pool/candidate.ts";

type CounterAction = NonNullable<AllocationRequest["counters"]>[string];
type ListAction = NonNullable<AllocationRequest["lists"]>[string];
type Warn = (message: string) => void;

function changeCounter(stored: Counter, { capacity, action, amount = 0 }: CounterAction): Counter {
  const counter = capacity === undefined ? stored : resizeCounter(stored, capacity);
  if (!action) return counter;
  const count = action === "Increment" ? add(counter.count, amount) : subtract(counter.count, amount);
  return { ...counter, count: clamp(count, 0, counter.capacity) };
}

function changeList(list: List, action: ListAction, mostItems: number, warn: Warn): List {
  const { capacity = list.capacity, addValues = [], deleteValues } = action;
  const isAllowed = capacity <= mostItems || capacity === list.capacity;
  if (!isAllowed) warn(`its capacity may be at most ${mostItems}, not ${capacity}`);
  // Cut last, so that a swap on a full list keeps the newcomer.
  const values = [...new Set([...list.values, ...addValues]).difference(new Set(deleteValues))];
  const changed = resizeList({ ...list, values }, isAllowed ? Number(capacity) : list.capacity);
  const dropped = values.slice(changed.capacity);
  if (dropped.length > 0) warn(`it has no room for ${JSON.stringify(dropped)}`);
  return changed;
}

/** The server once this request has taken it. An action that cannot apply gives a warning, not a failure. */
export function take(
  { metadata, status }: Candidate,
  request: AllocationRequest,
  mostListItems: number,
): { server: Candidate; warnings: Notice[] } {
  const warnings: Notice[] = [];
  function changeAll<T, Action>(
    kind: "Counter" | "List",
    stored: Record<string, T> | null | undefined,
    actions: Record<string, Action> | undefined,
    change: (item: T, action: Action, warn: Warn) => T,
  ) {
    let all = stored;
    for (const [name, action] of actions ? Object.entries(actions) : []) {
      const warn: Warn = (cause) =>
        warnings.push({ type: "Warning", reason: `${kind}ActionError`, message: `${kind} ${name}: ${cause}` });
      const item = own(stored, name);
      if (item) all = { ...all, [name]: change(item, action, warn) };
      else warn("not found on this server");
    }
    return all;
  }
  const { labels, annotations } = request.metadata ?? {};
  const server: Candidate = {
    metadata: {
      ...metadata,
      labels: labels ? { ...metadata.labels, ...labels } : metadata.labels,
      annotations: annotations ? { ...metadata.annotations, ...annotations } : metadata.annotations,
    },
    status: {
      ...status,
      state: "Allocated",
      counters: changeAll("Counter", status.counters, request.counters, changeCounter),
      lists: changeAll("List", status.lists, request.lists, (list, action, warn) =>
        changeList(list, action, mostListItems, warn),
      ),
    },
  };
  return { server, warnings };
}
