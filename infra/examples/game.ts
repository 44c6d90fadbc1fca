// The smallest game server: it answers each UDP packet with the same text. EXIT also ends the match.
import { createSocket } from "node:dgram";
import { once } from "node:events";
import Sdk from "@google-cloud/agones-sdk";
import type { AgonesSDK } from "@google-cloud/agones-sdk/src/agonesSDK.js";

const HEALTH_PING_MS = 2000;

const socket = createSocket("udp4").bind(Number(process.env.PORT ?? 7654), process.env.HOST);
await once(socket, "listening");

// The package exports its class in one way and declares it in another.
const sdk = new (Sdk as unknown as typeof AgonesSDK)();
await sdk.connect();

socket.on("message", (text, player) => {
  socket.send(text, player.port, player.address, () => {
    if (text.toString().trim() === "EXIT") sdk.shutdown().catch(console.error);
  });
});
process.on("SIGTERM", () => process.exit(0));

const ping = () => sdk.health(console.error);
ping();
setInterval(ping, HEALTH_PING_MS);
await sdk.ready();
console.log(`ready on UDP port ${socket.address().port}`);
