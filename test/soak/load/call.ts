import { once } from "node:events";
import http from "node:http";
import { text } from "node:stream/consumers";

const agent = new http.Agent({ keepAlive: true, timeout: 2000 });

/** One request with a JSON body. Undefined if no whole answer came. */
export async function call(method: string, url: string, body?: object, headers: Record<string, string> = {}) {
  try {
    const request = http.request(url, { method, headers, agent }).on("error", () => {});
    const [reply] = (await once(request.end(JSON.stringify(body)), "response")) as [http.IncomingMessage];
    return { status: reply.statusCode, headers: reply.headers, text: await text(reply) };
  } catch {
    return undefined;
  }
}
