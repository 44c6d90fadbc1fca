import type { Agent, RequestOptions } from "node:https";
import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import type { Connection } from "../../shared/kube/transport.ts";
import { messageOf } from "../../shared/log.ts";
import { httpFetch } from "./http-fetch.ts";

const CREDENTIALS_REREAD_MS = 5000;

/** The current context of a kubeconfig file, or of the user's default one. */
export async function connectKubeconfig(file?: string): Promise<Connection> {
  const config = new KubeConfig();
  try {
    if (file) config.loadFromFile(file);
    else config.loadFromDefault();
  } catch (error) {
    throw new Error(`cannot read the kubeconfig ${file ?? ""}: ${messageOf(error).split("\n")[0]}`);
  }
  const cluster = config.getCurrentCluster();
  if (!cluster) throw new Error(`the kubeconfig ${file ?? ""} has no current cluster`);

  const credentials = async () => {
    const options: RequestOptions = { headers: {} };
    await config.applyToHTTPSOptions(options);
    const { Authorization } = options.headers as { Authorization?: string };
    const headers = { "user-agent": "berth", ...(Authorization && { authorization: Authorization.trim() }) };
    return { tls: (options.agent as Agent).options, headers, readAt: performance.now() };
  };
  let held = await credentials();
  return {
    url: cluster.server.replace(/\/$/, ""),
    fetch: httpFetch({ ...held.tls, keepAlive: true }),
    async headers() {
      if (performance.now() - held.readAt > CREDENTIALS_REREAD_MS) held = await credentials();
      return held.headers;
    },
  };
}
