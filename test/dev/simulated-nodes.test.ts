import { expect, test } from "vitest";
import { GAME_SERVERS, NODES, PODS } from "../../shared/kube/kinds.ts";
import { LABEL } from "../../shared/names.ts";
import { eventually, gameServer, useCluster } from "../support/index.ts";

const cluster = await useCluster({ controllers: false });
const { kube } = cluster;
const nodes = await cluster.startNodes({ count: 2, labels: (index) => ({ index: `${index}` }) });

async function createPod(namespace, name, spec = {}, hostPort = undefined) {
  const containers = [{ name: "game", image: "any", ports: [{ containerPort: 1, hostPort }] }];
  const metadata = { namespace, name, labels: { [LABEL.role]: "gameserver" } };
  return (await kube.create(PODS, { metadata, spec: { containers, ...spec } })).metadata;
}
const reaches = (pod, wanted) => eventually(async () => expect(await kube.get(PODS, pod)).toMatchObject(wanted));
const RUNNING = { status: { phase: "Running", podIP: expect.any(String) } };
const UNSCHEDULABLE = { status: { conditions: [{ reason: "Unschedulable" }] } };

test.concurrent("a pod waits until some node has its host port free", async () => {
  const namespace = await cluster.namespace();
  const pods = [];
  for (const name of ["a", "b", "c"]) pods.push(await createPod(namespace, name, {}, 7000));
  await reaches(pods[0], RUNNING);
  await reaches(pods[2], UNSCHEDULABLE);
  const { nodeName } = (await kube.get(PODS, pods[0])).spec;
  await kube.delete(PODS, pods[0]);
  await reaches(pods[2], { ...RUNNING, spec: { nodeName } });
  expect(await kube.get(PODS, pods[0])).toBeUndefined();
});

test.concurrent("a pod waits for a node that its selector matches", async () => {
  const pod = await createPod(await cluster.namespace(), "picky", { nodeSelector: { disk: "fast" } });
  await reaches(pod, UNSCHEDULABLE);
  await kube.patch(NODES, { name: "node-1" }, { metadata: { labels: { disk: "fast" } } });
  await reaches(pod, { ...RUNNING, spec: { nodeName: "node-1" } });
});

test.concurrent.each([
  { restartPolicy: "Never", exitCode: 0, phase: "Succeeded", restartCount: 0 },
  { restartPolicy: "Never", exitCode: 3, phase: "Failed", restartCount: 0 },
  { restartPolicy: "Always", exitCode: 3, phase: "Running", restartCount: 1 },
])("exit $exitCode under $restartPolicy leaves the pod $phase", async ({ restartPolicy, exitCode, ...wanted }) => {
  const initContainers = [{ name: "sidecar", image: "any", restartPolicy: "Always" }];
  const pod = await createPod(await cluster.namespace(), "exits", { restartPolicy, initContainers });
  await nodes.exit(pod, exitCode);
  const { status } = await kube.get(PODS, pod);
  expect({ phase: status.phase, restartCount: status.containerStatuses[0].restartCount }).toEqual(wanted);
});

test.concurrent("a held game asks for Ready only once released, and its pod can be evicted", async () => {
  const namespace = await cluster.namespace();
  const release = nodes.hold("ready", { namespace });
  await kube.create(GAME_SERVERS, gameServer(namespace, "held", { status: { state: "Scheduled" } }));
  const pod = await createPod(namespace, "held");
  const state = async () => (await kube.get(GAME_SERVERS, pod)).status.state;
  await reaches(pod, RUNNING);
  expect(await state()).toBe("Scheduled");
  release();
  await eventually(async () => expect(await state()).toBe("RequestReady"));
  await nodes.evict(pod);
  await reaches(pod, { status: { phase: "Failed", reason: "Evicted" } });
});
