import { parseJson } from "../../shared/json.ts";
import type { Kube } from "../../shared/kube/client.ts";
import { CONFIG_MAPS } from "../../shared/kube/kinds.ts";
import { anchors } from "./credentials.ts";

const PUBLISHED = { namespace: "kube-system", name: "extension-apiserver-authentication" };

/** How the API server proves itself to an aggregated API. With no `names`, any that `ca` signed will do. */
export interface FrontProxy {
  ca: string[];
  names: string[];
}

export async function readFrontProxy(kube: Kube): Promise<FrontProxy> {
  const data = (await kube.get(CONFIG_MAPS, PUBLISHED))?.data;
  const pem = data?.["requestheader-client-ca-file"];
  return {
    ca: pem ? anchors(pem, `the ConfigMap ${PUBLISHED.name}`) : [],
    names: parseJson<string[] | null>(data?.["requestheader-allowed-names"] || "null") ?? [],
  };
}
