import { join } from "node:path";
import { serve } from "../../../functions/node.ts";
import { KubeError } from "../../../shared/kube/errors.ts";
import type { Stored } from "../../../shared/kube/objects.ts";
import type { GameServer } from "../../../shared/resources/gameserver.ts";
import { httpFetch } from "../../connect/http-fetch.ts";
import { connectWithToken, HOST_ACCOUNT, requestToken } from "../../local/access.ts";
import type { Manifest } from "../../local/chart.ts";
import { HOST_SERVICE, writePrivate } from "../../local/credentials.ts";
import { aggregatedApiAt, put, webhooksAt } from "../../local/install.ts";
import { LOOPBACK } from "../../local/ports.ts";
import { waitFor } from "../../local/wait.ts";
import { kindNamed } from "../cluster.ts";
import { type DevCluster, type Session, unlessAbsent } from "./cluster.ts";

const ALLOCATION_API = "v1.allocation.agones.dev";
const API_SERVICES = kindNamed<Stored & { spec: { service?: { name: string } } }>(
  "apiregistration.k8s.io/v1",
  "APIService",
);
const MUTATING = kindNamed("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration");

/** Stores routes to this machine, and gives what removes them. An existing cluster must not keep them. */
async function addRoutes({ kube, existing }: DevCluster, { defer }: Session, routes: Manifest[]) {
  const remove = () =>
    Promise.all(
      routes.map(({ apiVersion, kind, metadata }) =>
        kube.delete(kindNamed(apiVersion, kind), metadata).catch(unlessAbsent),
      ),
    );
  if (existing) defer(remove);
  await Promise.all(routes.map((route) => put(kube, route, "replace")));
  return remove;
}

/** Whether the API server reaches the webhooks, once it has heard of them. */
async function reachesWebhooks({ kube }: DevCluster): Promise<boolean> {
  const spec = { template: { spec: { containers: [{ name: "game", image: "game" }] } } };
  const body = JSON.stringify({
    apiVersion: "agones.dev/v1",
    kind: "GameServer",
    metadata: { generateName: "probe-" },
    spec,
  });
  const path = "/apis/agones.dev/v1/namespaces/default/gameservers?dryRun=All";
  const outcome = await waitFor("the webhooks", async () => {
    try {
      return (await kube.request<GameServer>({ method: "POST", path, body })).spec.container && "reached";
    } catch (error) {
      if (error instanceof KubeError && error.message.includes("denied the request")) return "reached";
      if (error instanceof KubeError && error.message.includes("failed calling webhook")) return "unreached";
      throw error;
    }
  });
  return outcome === "reached";
}

/** Sends admission to the Worker. Gives false where the cluster has webhooks of its own, or cannot reach ours. */
export async function routeAdmission(cluster: DevCluster, session: Session, workerUrl: string): Promise<boolean> {
  const installed = ["berth", "agones-mutation-webhook"].map((name) => cluster.kube.get(MUTATING, { name }));
  if ((await Promise.all(installed)).some(Boolean)) return false;
  // Another session's webhooks stand while it lives.
  const isShared = cluster.existing && (await cluster.kube.get(MUTATING, { name: "berth-dev" }));
  if (isShared && (await reachesWebhooks(cluster))) return false;
  const webhooks = webhooksAt(cluster.chart, workerUrl, session.credentials.ca).map((each) => ({
    ...each,
    metadata: { name: `${each.metadata.name}-dev` },
  }));
  const remove = await addRoutes(cluster, session, webhooks);
  if (!cluster.existing) {
    // After a restart it may call the last run's address for a moment.
    return waitFor("the API server to reach the webhooks", () => reachesWebhooks(cluster));
  }
  if (await waitFor("the webhooks", () => reachesWebhooks(cluster), { timeoutMs: 2000 }).catch(() => false))
    return true;
  await remove();
  session.warn("the API server cannot reach this machine: manifests go unchecked, and GameServerAllocation is off");
  return false;
}

/** Runs the Node host for what a Worker cannot do: autoscalers inside the cluster and, if asked, the aggregated API. */
export async function startHost(cluster: DevCluster, session: Session, settings: object, aggregated: boolean) {
  const { dir, credentials, defer } = session;
  const current = await cluster.kube.get(API_SERVICES, { name: ALLOCATION_API });
  const servesApi = aggregated && (!current || current.spec.service?.name === HOST_SERVICE);
  const environment = {
    LOG_LEVEL: "error",
    ...settings,
    ROLES: servesApi ? "extensions,autoscaler" : "autoscaler",
    ADDRESS: LOOPBACK,
    PROBE_PORT: "0",
    EXTENSIONS_PORT: "0",
    CERT_FILE: writePrivate(join(dir, "host.crt"), credentials.serving.cert),
    KEY_FILE: writePrivate(join(dir, "host.key"), credentials.serving.key),
  };
  const { connection } = connectWithToken(cluster, await requestToken(cluster.kube, HOST_ACCOUNT));
  const { ports, close } = await serve(environment, connection, (ca) => httpFetch({ ca }));
  defer(close);
  if (!ports.extensions) return;
  await addRoutes(cluster, session, aggregatedApiAt(cluster.chart, ports.extensions, credentials.ca));
  // kubectl finds a kind by discovery, and then remembers what it found.
  const headers = { accept: "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList" };
  await waitFor("the GameServerAllocation API", async () => {
    await cluster.kube.request({ method: "GET", path: "/apis/allocation.agones.dev/v1" });
    const discovered = await cluster.kube.request({ method: "GET", path: "/apis", headers });
    return JSON.stringify(discovered).includes('"gameserverallocations"');
  });
}
