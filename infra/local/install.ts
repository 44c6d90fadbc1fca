import type { Kube } from "../../shared/kube/client.ts";
import { hasStatus } from "../../shared/kube/errors.ts";
import { kindNamed } from "../cli/cluster.ts";
import { SYSTEM_NAMESPACE } from "./access.ts";
import type { Manifest } from "./chart.ts";
import { HOST_SERVICE } from "./credentials.ts";
import { LOOPBACK } from "./ports.ts";
import { waitFor } from "./wait.ts";

/** What the chart holds besides programs to run and the routes to them. */
const FOUNDATION = new Set([
  "CustomResourceDefinition",
  "ServiceAccount",
  "ClusterRole",
  "ClusterRoleBinding",
  "Role",
  "RoleBinding",
  "PriorityClass",
  "PodDisruptionBudget",
  "FlowSchema",
  "PriorityLevelConfiguration",
  "ValidatingAdmissionPolicy",
  "ValidatingAdmissionPolicyBinding",
]);
const CHART_GAME_NAMESPACE = "default";

/** Creates the object. One that exists is replaced or kept. */
export async function put(kube: Kube, object: Manifest, existing: "replace" | "keep"): Promise<void> {
  const kind = kindNamed(object.apiVersion, object.kind);
  try {
    await kube.create(kind, object);
  } catch (error) {
    if (!hasStatus(error, 409)) throw error;
    const stored = existing === "replace" && (await kube.get(kind, object.metadata));
    if (!stored) return;
    const { uid, resourceVersion } = stored.metadata;
    await kube.replace(kind, { ...object, metadata: { ...object.metadata, uid, resourceVersion } }).catch((cause) => {
      if (!hasStatus(cause, 409)) throw cause;
      return put(kube, object, existing);
    });
  }
}

const putNamespace = (kube: Kube, name: string) =>
  put(kube, { apiVersion: "v1", kind: "Namespace", metadata: { name } }, "keep");

/** Gives a namespace what the chart gives each game namespace: the sidecar's account and its rights. */
export async function prepareNamespace(kube: Kube, chart: Manifest[], namespace: string): Promise<void> {
  await putNamespace(kube, namespace);
  const move = <T extends { namespace?: string }>(ref: T) =>
    ref.namespace === CHART_GAME_NAMESPACE ? { ...ref, namespace } : ref;
  const objects = chart
    .filter(({ kind, metadata }) => FOUNDATION.has(kind) && metadata.namespace === CHART_GAME_NAMESPACE)
    .map((object) => ({
      ...object,
      metadata: move(object.metadata),
      subjects: (object.subjects as { namespace?: string }[] | undefined)?.map(move),
    }));
  const defaultAccount = { apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "default", namespace } };
  await Promise.all([...objects, defaultAccount].map((object) => put(kube, object, "keep")));
}

/** Installs the chart's CRDs, accounts, rights and policies, and waits until the new kinds are served. */
export async function installFoundation(kube: Kube, chart: Manifest[], existing: "replace" | "keep"): Promise<void> {
  await Promise.all([putNamespace(kube, SYSTEM_NAMESPACE), putNamespace(kube, CHART_GAME_NAMESPACE)]);
  const objects = chart.filter(({ kind }) => FOUNDATION.has(kind));
  await Promise.all(objects.map((object) => put(kube.with({ timeoutMs: 60_000 }), object, existing)));
  const definitions = objects.filter(({ kind }) => kind === "CustomResourceDefinition");
  await Promise.all(
    definitions.map(({ metadata, spec }) => {
      const { group, names } = spec as { group: string; names: { plural: string } };
      const path = `/apis/${group}/v1/${names.plural}?limit=1`;
      return waitFor(metadata.name, () => kube.request({ method: "GET", path }));
    }),
  );
}

interface Webhook {
  clientConfig: { url: string };
}

/** The chart's webhook rules, sent to `url`. */
export function webhooksAt(chart: Manifest[], url: string, ca: string): Manifest[] {
  return chart
    .filter(({ kind }) => kind.endsWith("WebhookConfiguration"))
    .map((object) => ({
      ...object,
      webhooks: (object.webhooks as Webhook[]).map((hook) => ({
        ...hook,
        clientConfig: { url: url + new URL(hook.clientConfig.url).pathname, caBundle: btoa(ca) },
      })),
    }));
}

/** The chart's aggregated API, sent to a port on loopback, or at another address of this machine. */
export function aggregatedApiAt(chart: Manifest[], port: number, ca: string, ip?: string): Manifest[] {
  const metadata = { name: HOST_SERVICE, namespace: SYSTEM_NAMESPACE };
  const ports = [{ name: "https", port }];
  const service: Manifest[] = ip
    ? [
        { apiVersion: "v1", kind: "Service", metadata, spec: { ports } },
        { apiVersion: "v1", kind: "Endpoints", metadata, subsets: [{ addresses: [{ ip }], ports }] },
      ]
    : [{ apiVersion: "v1", kind: "Service", metadata, spec: { type: "ExternalName", externalName: LOOPBACK } }];
  const apis = chart
    .filter(({ kind }) => kind === "APIService")
    .map((api) => ({ ...api, spec: { ...(api.spec as object), service: { ...metadata, port }, caBundle: btoa(ca) } }));
  return [...service, ...apis];
}
