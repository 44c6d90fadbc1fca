import type { Endpoint } from "./resources/autoscaler.ts";
import { isDnsLabel } from "./syntax.ts";

const DEFAULT_SERVICE_PORT = 8000;
const PEM_CERTIFICATE = /-----BEGIN CERTIFICATE-----\s+MI[A-Za-z0-9+/=\s]+-----END CERTIFICATE-----/;

/** Where a webhook or a Wasm module is found. Throws, naming the cause, if that is nowhere. */
export function endpointUrl({ url, service, caBundle }: Endpoint): URL {
  if (!service) {
    const parsed = URL.parse(url ?? "");
    if (parsed?.protocol !== "http:" && parsed?.protocol !== "https:") throw new Error("must be an http or https URL");
    return parsed;
  }
  const { name, path = "", port = DEFAULT_SERVICE_PORT } = service;
  const namespace = service.namespace || "default";
  if (!isDnsLabel(name) || !isDnsLabel(namespace)) throw new Error("name and namespace must be DNS labels");
  if (port < 1 || port > 65535) throw new Error("port must be from 1 to 65535");
  const address = new URL(`${caBundle ? "https" : "http"}://${name}.${namespace}.svc:${port}`);
  address.pathname = path;
  return address;
}

/** The PEM text of a `caBundle`. Throws if it holds no certificate. */
export function parseCaBundle(base64: string): string {
  const pem = atob(base64);
  if (!PEM_CERTIFICATE.test(pem)) throw new Error("must be a PEM certificate in base64");
  return pem;
}
