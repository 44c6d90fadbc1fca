import type { Kube } from "../../../shared/kube/client.ts";
import { isStale } from "../../../shared/kube/errors.ts";
import { draftEvent, type Notice } from "../../../shared/kube/events.ts";
import { AUTOSCALERS, EVENTS, FLEETS, LEASES } from "../../../shared/kube/kinds.ts";
import { difference } from "../../../shared/kube/patch.ts";
import { messageOf } from "../../../shared/log.ts";
import type { FleetAutoscaler, WasmPolicy } from "../../../shared/resources/autoscaler.ts";
import type { Fleet } from "../../../shared/resources/fleet.ts";
import { timestamp } from "../../../shared/time.ts";
import type { Host } from "../../host.ts";
import { download, type FetchTrusting } from "./download.ts";
import { activeEntries, type Entry, isHosted, isRemote, needsNodeHost } from "./entries.ts";
import { Lanes } from "./lanes.ts";
import { able, describeProblem, joinProblems, type Report, scalingNotice, unable } from "./report.ts";
import { MAX_ANSWER_BYTES, question, readAnswer } from "./review.ts";
import { nextSync, Timetable } from "./timetable.ts";

export const AUTOSCALER_LEASE = "berth-autoscalers";

const HOST_SILENCE_MS = 20_000;
const RETRY_MS = 2000;
const WRITE_ATTEMPTS = 5;
const NO_HOST =
  "a Service, a caBundle or Wasm needs the Node host (`berth serve`, role autoscaler), and none is running";

export interface Reach {
  trusting: FetchTrusting;
  /** Only the Node host has it, and it answers for every policy that needs that host. */
  runWasm?(owner: FleetAutoscaler, policy: WasmPolicy, input: string, signal: AbortSignal): Promise<Uint8Array>;
}

interface Outcome {
  /** The entry that answered, or the first one behind the failures that the reconciler can size by itself. */
  winner?: Entry;
  replicas?: number;
  message?: string;
}

/** Asks webhooks and Wasm modules beside the passes, once an interval, and stores what they say. */
export class RemoteSyncs {
  readonly #host: Host;
  readonly #kube: Kube;
  readonly #reach: Reach;
  readonly #timetable: Timetable;
  readonly #lanes: Lanes;
  readonly #underWay = new Map<string, Promise<unknown>>();

  constructor(host: Host, kube: Kube, reach: Reach, coveredUntil: () => number) {
    this.#host = host;
    this.#kube = kube;
    this.#reach = reach;
    this.#timetable = new Timetable(coveredUntil);
    this.#lanes = new Lanes(host.limits.pending);
  }

  /** Starts a sync if one is due, and returns at once. */
  consider(autoscaler: FleetAutoscaler, now: number): void {
    const { uid, generation, namespace, name } = autoscaler.metadata;
    const key = `${uid} ${generation}`;
    if (this.#underWay.has(key) || !this.#timetable.isDue(autoscaler, now)) return;
    const next = nextSync(autoscaler, now);
    this.#timetable.postpone(autoscaler, next);
    const retry = () => this.#timetable.postpone(autoscaler, Math.min(next, this.#host.now() + RETRY_MS));
    const sync = this.#sync(autoscaler, retry).catch((error) => {
      retry();
      this.#host.log.warning("an autoscaler's sync failed", { namespace, name, error: messageOf(error) });
    });
    this.#underWay.set(
      key,
      sync.finally(() => this.#underWay.delete(key)),
    );
  }

  async finish(): Promise<void> {
    await Promise.all(this.#underWay.values());
  }

  async #sync(autoscaler: FleetAutoscaler, retry: () => void): Promise<void> {
    const { metadata, spec } = autoscaler;
    if (!this.#reach.runWasm && isHosted(spec.policy) && (await this.#hostIsRunning())) return;
    const fleet = await this.#kube.get(FLEETS, { namespace: metadata.namespace, name: spec.fleetName });
    if (!fleet || fleet.metadata.deletionTimestamp) return retry();
    const outcome = await this.#decide(autoscaler, fleet);
    if (outcome) await this.#store(autoscaler, fleet, outcome);
  }

  async #hostIsRunning(): Promise<boolean> {
    const { settings, now } = this.#host;
    const { spec } =
      (await this.#kube.get(LEASES, { namespace: settings.systemNamespace, name: AUTOSCALER_LEASE })) ?? {};
    // A host that has just let go is being replaced, so only silence counts.
    return now() < Date.parse(spec?.renewTime ?? "") + HOST_SILENCE_MS;
  }

  /** Undefined if the policy got to nobody who needs asking. */
  async #decide(autoscaler: FleetAutoscaler, fleet: Fleet): Promise<Outcome | undefined> {
    const problems: string[] = [];
    let asked = false;
    const outcome = (rest: Outcome) => (asked ? { ...rest, message: joinProblems(problems) } : undefined);
    for (const entry of activeEntries(autoscaler.spec.policy, fleet, this.#host.settings.gates, this.#host.now())) {
      try {
        if (entry.problem) throw new Error(entry.problem);
        if (!isRemote(entry.policy)) return outcome({ winner: entry });
        asked = true;
        return outcome({ winner: entry, replicas: readAnswer(await this.#ask(autoscaler, entry, fleet)) });
      } catch (error) {
        problems.push(describeProblem(entry.label, messageOf(error)));
      }
    }
    return outcome({});
  }

  #ask(autoscaler: FleetAutoscaler, { label, policy }: Entry, fleet: Fleet): Promise<Uint8Array> {
    const { trusting, runWasm } = this.#reach;
    if (!runWasm && needsNodeHost(policy)) throw new Error(NO_HOST);
    const { metadata, status } = autoscaler;
    const json = question(fleet, this.#host.settings.gates);
    const failedLastTime =
      status?.observedGeneration === metadata.generation &&
      Boolean(status?.message) &&
      status?.lastAppliedPolicy !== label;
    return this.#lanes.run(
      (signal) =>
        runWasm && policy.type === "Wasm" && policy.wasm
          ? runWasm(autoscaler, policy.wasm, json, signal)
          : download(trusting, policy.webhook ?? {}, { json, maxBytes: MAX_ANSWER_BYTES, signal }),
      failedLastTime,
    );
  }

  /** An answer takes time. It stands while neither spec has changed, however much the statuses have. */
  async #store(asker: FleetAutoscaler, asked: Fleet, { winner, replicas, message }: Outcome): Promise<void> {
    const stored = asked.spec.replicas ?? 0;
    const resize = replicas !== undefined && replicas !== stored;
    let lastScaleTime: string | undefined;
    const report = (autoscaler: FleetAutoscaler): Report => {
      if (!winner) return unable(autoscaler, message);
      const { label: lastAppliedPolicy, policy } = winner;
      const sizes = { currentReplicas: asked.status?.replicas ?? 0, desiredReplicas: replicas ?? stored };
      return able(autoscaler, {
        ...(isRemote(policy) ? sizes : { scalingLimited: autoscaler.status?.scalingLimited ?? false }),
        lastScaleTime: lastScaleTime ?? autoscaler.status?.lastScaleTime,
        lastAppliedPolicy,
        message,
      });
    };
    if (!resize && !difference(asker.status ?? {}, report(asker).status)) return;

    for (let attempt = 1; attempt <= WRITE_ATTEMPTS; attempt++) {
      try {
        const autoscaler = await this.#kube.get(AUTOSCALERS, asker.metadata);
        if (!isSameSpec(asker, autoscaler)) return;
        if (resize && !lastScaleTime) {
          const fleet = await this.#kube.get(FLEETS, asked.metadata);
          if (!isSameSpec(asked, fleet)) return;
          await this.#resize(autoscaler, fleet, replicas);
          lastScaleTime = timestamp(this.#host.now());
        }
        const { status, notices } = report(autoscaler);
        await this.#kube.update(AUTOSCALERS, autoscaler, { ...autoscaler, status }, { subresource: "status" });
        for (const notice of notices) await this.#record(autoscaler, notice);
        return;
      } catch (error) {
        if (!isStale(error) || attempt === WRITE_ATTEMPTS) throw error;
      }
    }
  }

  async #resize(autoscaler: FleetAutoscaler, { metadata, spec }: Fleet, replicas: number): Promise<void> {
    const notice = scalingNotice(metadata.name, spec.replicas ?? 0, replicas);
    try {
      await this.#kube.patch(FLEETS, metadata, { spec: { replicas } });
    } catch (error) {
      const message = `${notice.message} failed: ${messageOf(error)}`;
      if (!isStale(error))
        await this.#record(autoscaler, { type: "Warning", reason: "AutoScalingFleetError", message });
      throw error;
    }
    await this.#record(autoscaler, notice);
  }

  async #record({ metadata }: FleetAutoscaler, notice: Notice): Promise<void> {
    const { now, log } = this.#host;
    await this.#kube
      .create(EVENTS, draftEvent(AUTOSCALERS, metadata, notice, "berth", now()))
      .catch((error) => log.warning("an event was not stored", { event: notice.message, error: messageOf(error) }));
  }
}

function isSameSpec<T extends Fleet | FleetAutoscaler>({ metadata }: T, current: T | undefined): current is T {
  return current?.metadata.uid === metadata.uid && current.metadata.generation === metadata.generation;
}
