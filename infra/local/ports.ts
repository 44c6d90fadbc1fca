import { randomInt } from "node:crypto";
import { createSocket } from "node:dgram";
import { createServer, type Server } from "node:net";

export const LOOPBACK = "127.0.0.1";

// Below the ports that the kernel gives to outgoing connections, which could take one before its program binds it.
const SERVICE_PORTS = [20_000, 32_000] as const;
const GAME_PORTS = [7000, 20_000] as const;
const GAME_BLOCK = 500;

function hold(port: number): Promise<Server | undefined> {
  return new Promise((resolve) => {
    const server = createServer((socket) => socket.destroy());
    server.on("error", () => resolve(undefined)).listen(port, LOOPBACK, () => resolve(server));
  });
}

export async function isFree(port: number, protocol = "TCP"): Promise<boolean> {
  if (protocol === "UDP") {
    const socket = createSocket("udp4");
    const bound = await new Promise<boolean>((resolve) => {
      socket.on("error", () => resolve(false)).bind(port, LOOPBACK, () => resolve(true));
    });
    return new Promise((resolve) => socket.close(() => resolve(bound)));
  }
  const server = await hold(port);
  return server ? new Promise((resolve) => server.close(() => resolve(true))) : false;
}

let next = randomInt(...SERVICE_PORTS);

/** A loopback port that is free now: `preferred`, if that is. */
export async function freePort(preferred?: number): Promise<number> {
  if (preferred && (await isFree(preferred))) return preferred;
  for (let tries = 0; tries < 1000; tries++) {
    next = next + 1 < SERVICE_PORTS[1] ? next + 1 : SERVICE_PORTS[0];
    const port = next;
    if (await isFree(port)) return port;
  }
  throw new Error("found no free loopback port");
}

/** Host ports that no other local cluster on this machine hands out. Listening just below them marks them taken. */
export async function reserveGamePorts() {
  for (let marker = GAME_PORTS[0]; marker < GAME_PORTS[1]; marker += GAME_BLOCK) {
    const server = (await hold(marker))?.unref();
    if (!server) continue;
    const settings = { MIN_PORT: String(marker + 1), MAX_PORT: String(marker + GAME_BLOCK - 1) };
    return { settings, release: () => void server.close() };
  }
  throw new Error(`found no free range of game ports between ${GAME_PORTS.join(" and ")}`);
}
