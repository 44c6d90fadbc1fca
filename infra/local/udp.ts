import { createSocket } from "node:dgram";
import { once } from "node:events";

/** Sends one packet and gives the answer. */
export async function exchange(address: string, port: number, text: string, timeoutMs = 10_000): Promise<string> {
  const socket = createSocket("udp4");
  try {
    socket.send(text, port, address);
    const [answer] = await once(socket, "message", { signal: AbortSignal.timeout(timeoutMs) });
    return String(answer);
  } catch {
    throw new Error(`no answer from UDP ${address}:${port}`);
  } finally {
    socket.close();
  }
}
