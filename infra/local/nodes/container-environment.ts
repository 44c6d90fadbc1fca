import type { V1Container, V1EnvVarSource } from "@kubernetes/client-node";
import { own } from "../../../shared/json.ts";
import type { Kube } from "../../../shared/kube/client.ts";
import { CONFIG_MAPS, SECRETS } from "../../../shared/kube/kinds.ts";
import type { Pod } from "../../../shared/kube/objects.ts";
import { LOOPBACK } from "../ports.ts";

export type Variables = Record<string, string>;

/** Replaces `$(NAME)` as Kubernetes does in arguments and variables. */
export function expand(text: string, variables: Variables): string {
  return text.replace(/\$\$|\$\(([^)]+)\)/g, (whole, name) => (name ? (own(variables, name) ?? whole) : "$"));
}

function fieldOf({ metadata, spec }: Pod, path: string): string | undefined {
  const [, map, key = ""] = /^metadata\.(labels|annotations)\['(.+)'\]$/.exec(path) ?? [];
  if (map) return own(map === "labels" ? metadata.labels : metadata.annotations, key) ?? "";
  if (path.startsWith("status.")) return LOOPBACK;
  const fields = {
    "metadata.name": metadata.name,
    "metadata.namespace": metadata.namespace,
    "metadata.uid": metadata.uid,
    "spec.nodeName": spec.nodeName,
    "spec.serviceAccountName": spec.serviceAccountName,
  };
  return own(fields, path);
}

/** The variables that the pod's manifest gives a container. */
export async function declaredVariables(kube: Kube, pod: Pod, container: V1Container): Promise<Variables> {
  const read = async (kind: typeof SECRETS, ref?: { name?: string; optional?: boolean }): Promise<Variables> => {
    if (!ref?.name) return {};
    const found = await kube.get(kind, { namespace: pod.metadata.namespace, name: ref.name });
    if (!found && !ref.optional) throw new Error(`${kind.kind} ${ref.name} does not exist`);
    const decode = (value: string) => (kind === SECRETS ? Buffer.from(value, "base64").toString() : value);
    return Object.fromEntries(Object.entries(found?.data ?? {}).map(([key, value]) => [key, decode(value)]));
  };
  const resolve = async ({ fieldRef, secretKeyRef, configMapKeyRef }: V1EnvVarSource) => {
    if (fieldRef) return fieldOf(pod, fieldRef.fieldPath);
    const ref = secretKeyRef ?? configMapKeyRef;
    return ref && own(await read(secretKeyRef ? SECRETS : CONFIG_MAPS, ref), ref.key);
  };

  const variables: Variables = Object.create(null);
  for (const { prefix = "", secretRef, configMapRef } of container.envFrom ?? []) {
    const data = await read(secretRef ? SECRETS : CONFIG_MAPS, secretRef ?? configMapRef);
    for (const [key, value] of Object.entries(data)) variables[prefix + key] = value;
  }
  for (const { name, value = "", valueFrom } of container.env ?? []) {
    const resolved = valueFrom ? await resolve(valueFrom) : expand(value, variables);
    if (resolved !== undefined) variables[name] = resolved;
  }
  return variables;
}

/** Nothing maps ports here, so a game is told to listen on its host ports. */
export function portVariables({ ports = [] }: V1Container): Variables {
  const mapped = ports.map(({ containerPort, hostPort }) => [`PORT_${containerPort}`, `${hostPort || containerPort}`]);
  return { HOST: LOOPBACK, ...(mapped[0] && { PORT: mapped[0][1] }), ...Object.fromEntries(mapped) };
}
