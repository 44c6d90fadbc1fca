import { generateKeyPairSync, randomBytes } from "node:crypto";
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { SYSTEM_NAMESPACE } from "./access.ts";
import { createAuthority } from "./certificates.ts";

/** The Service through which the API server reaches the local Node host. */
export const HOST_SERVICE = "berth-dev";

export const newToken = () => randomBytes(24).toString("hex");

async function createCredentials() {
  const [cluster, frontProxy] = await Promise.all([createAuthority("berth"), createAuthority("berth-front-proxy")]);
  const hosts = ["localhost", "127.0.0.1", "kubernetes.default.svc", `${HOST_SERVICE}.${SYSTEM_NAMESPACE}.svc`];
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  return {
    ca: cluster.ca,
    /** Every local server shows this one. */
    serving: await cluster.issue("berth", hosts),
    frontProxyCa: frontProxy.ca,
    frontProxy: await frontProxy.issue("front-proxy"),
    accountKey: privateKey.export({ type: "sec1", format: "pem" }).toString(),
    adminToken: newToken(),
    apiToken: newToken(),
  };
}

export type Credentials = Awaited<ReturnType<typeof createCredentials>>;

/** Writes a file that only its owner can read, and that no reader sees half written. */
export function writePrivate(file: string, content: string): string {
  writeFileSync(`${file}.part`, content, { mode: 0o600 });
  renameSync(`${file}.part`, file);
  return file;
}

/** The credentials kept in `dir`, made on first use. */
export async function loadCredentials(dir: string): Promise<Credentials> {
  const file = join(dir, "credentials.json");
  if (!existsSync(file)) writePrivate(file, JSON.stringify(await createCredentials()));
  return JSON.parse(readFileSync(file, "utf8"));
}
