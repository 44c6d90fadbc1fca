import type { V1Container, V1ContainerStatus, V1PodStatus } from "@kubernetes/client-node";
import type { Pod, Wire } from "../../../shared/kube/objects.ts";
import { timestamp } from "../../../shared/time.ts";

export type PodStatus = Wire<V1PodStatus>;

/** What a kubelet would say of one pod, kept up as its containers start and exit. */
export class PodReport {
  readonly #pod: Pod;
  readonly #addresses: { hostIP: string; podIP: string };
  readonly #startTime = timestamp(Date.now());
  readonly #statuses = new Map<string, Wire<V1ContainerStatus>>();
  #verdict: { reason: string; message: string } | undefined;

  constructor(pod: Pod, addresses: { hostIP: string; podIP: string }) {
    this.#pod = pod;
    this.#addresses = addresses;
    for (const { name, image = "" } of [...(pod.spec.initContainers ?? []), ...pod.spec.containers]) {
      const state = { waiting: { reason: "ContainerCreating" } };
      this.#statuses.set(name, { name, image, imageID: "", ready: false, restartCount: 0, state });
    }
  }

  #of(name: string) {
    const status = this.#statuses.get(name);
    if (!status) throw new Error(`the pod has no container ${name}`);
    return status;
  }

  waiting(name: string, reason: string, message?: string) {
    const status = this.#of(name);
    if (status.state?.terminated) status.lastState = status.state;
    status.state = { waiting: { reason, message } };
  }

  started(name: string) {
    const status = this.#of(name);
    if (status.state?.terminated) status.lastState = status.state;
    if (status.lastState) status.restartCount++;
    status.containerID = `berth://${this.#pod.metadata.uid}-${name}-${status.restartCount}`;
    Object.assign(status, { ready: true, started: true, state: { running: { startedAt: timestamp(Date.now()) } } });
  }

  exited(name: string, exitCode: number) {
    const status = this.#of(name);
    const terminated = {
      exitCode,
      reason: exitCode === 0 ? "Completed" : "Error",
      containerID: status.containerID,
      startedAt: status.state?.running?.startedAt,
      finishedAt: timestamp(Date.now()),
    };
    Object.assign(status, { ready: false, started: false, state: { terminated } });
  }

  exitAll(exitCode: number) {
    for (const { name, state } of this.#statuses.values()) if (!state?.terminated) this.exited(name, exitCode);
  }

  /** The node ends the whole pod. */
  failed(reason: string, message: string) {
    this.#verdict = { reason, message };
    this.exitAll(137);
  }

  /** Whether a kubelet would start the container again. */
  restarts(container: V1Container, exitCode: number): boolean {
    const policy = container.restartPolicy ?? this.#pod.spec.restartPolicy ?? "Always";
    const runsOnce = !container.restartPolicy && !this.#pod.spec.containers.includes(container);
    return exitCode === 0 ? policy === "Always" && !runsOnce : policy !== "Never";
  }

  /** Whether every main container has exited for good, which ends the sidecars too. */
  get isOver(): boolean {
    return this.#pod.spec.containers.every((container) => {
      const ended = this.#of(container.name).state?.terminated;
      return ended && !this.restarts(container, ended.exitCode);
    });
  }

  #phase(main: Wire<V1ContainerStatus>[]): string {
    if (this.#verdict) return "Failed";
    if (this.isOver && [...this.#statuses.values()].every(({ state }) => !state?.running)) {
      return main.every(({ state }) => state?.terminated?.exitCode === 0) ? "Succeeded" : "Failed";
    }
    return main.every(({ containerID }) => containerID) ? "Running" : "Pending";
  }

  status(): PodStatus {
    const { containers, initContainers } = this.#pod.spec;
    const main = containers.map(({ name }) => this.#of(name));
    const ready = main.every((each) => each.ready) ? "True" : "False";
    return {
      phase: this.#phase(main),
      ...this.#verdict,
      ...this.#addresses,
      podIPs: [{ ip: this.#addresses.podIP }],
      startTime: this.#startTime,
      conditions: ["Ready", "ContainersReady"].map((type) => ({ type, status: ready })),
      containerStatuses: main,
      initContainerStatuses: initContainers?.map(({ name }) => this.#of(name)),
    };
  }
}
