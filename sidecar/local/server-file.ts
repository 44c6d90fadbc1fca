import { readFileSync, watchFile } from "node:fs";
import * as z from "zod";
import { type Logger, messageOf } from "../../shared/log.ts";
import { parseManifests } from "../../shared/manifests.ts";
import { stringMap } from "../../shared/resources/common.ts";
import { gameServerSpec, gameServerStatus } from "../../shared/resources/gameserver.ts";
import type { Sketch } from "./memory-store.ts";

const POLL_MS = 100;

const time = z.iso
  .datetime({ offset: true })
  .nullish()
  .transform((text) => text ?? undefined);
const metadata = z.object({
  name: z.string(),
  namespace: z.string(),
  uid: z.string(),
  generation: z.int(),
  creationTimestamp: time,
  deletionTimestamp: time,
  labels: stringMap,
  annotations: stringMap,
});
const sketch = z.object({
  metadata: metadata.partial().optional(),
  spec: gameServerSpec.pick({ ports: true, health: true, players: true, counters: true, lists: true }).optional(),
  // Agones's own example has states and addresses that no cluster would store.
  status: gameServerStatus.extend({ state: z.string().optional() }).optional(),
});

function readServer(file: string): Sketch {
  const manifests = parseManifests(readFileSync(file), file, { apiVersion: "agones.dev/v1", kind: "GameServer" });
  const server = manifests.find(({ kind }) => kind === "GameServer");
  if (!server) throw new Error(`${file}: holds no GameServer`);
  const { data, error } = sketch.safeParse(server);
  if (data) return data as Sketch;
  throw new Error(`${file}: ${error.issues.map(({ path, message }) => `${path.join(".")}: ${message}`).join("; ")}`);
}

/** Loads the file's GameServer, now and whenever it is saved. A bad first read throws; a later one changes nothing. */
export function followServerFile(file: string, load: (server: Sketch) => void, log: Logger): void {
  load(readServer(file));
  // Polling by name survives editors that save by renaming, and mounts that deliver no file events.
  watchFile(file, { interval: POLL_MS, persistent: false }, () => {
    try {
      load(readServer(file));
      log.info("reloaded the GameServer", { file });
    } catch (error) {
      log.error("kept the GameServer as it was", { error: messageOf(error) });
    }
  });
}
