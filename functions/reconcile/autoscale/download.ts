import { encodeBase64 } from "hono/utils/encode";
import { endpointUrl, parseCaBundle } from "../../../shared/endpoint.ts";
import type { Fetch, Reply } from "../../../shared/kube/transport.ts";
import { messageOf } from "../../../shared/log.ts";
import type { Endpoint } from "../../../shared/resources/autoscaler.ts";

const MAX_REDIRECTS = 5;

/** A `Fetch` that trusts only the CAs in this PEM text, or the public ones without it. */
export type FetchTrusting = (ca?: string) => Fetch;

export interface Download {
  /** Makes it a POST. */
  json?: string;
  maxBytes: number;
  signal: AbortSignal;
}

/** Statuses and events are widely readable, so they get no credentials and no query. */
const shown = ({ origin, pathname }: URL) => origin + pathname;

function send(fetch: Fetch, url: URL, { json: body, signal }: Download): Promise<Reply> {
  const login = new TextEncoder().encode(decodeURIComponent(`${url.username}:${url.password}`));
  const headers = {
    "user-agent": "berth",
    ...(body && { "content-type": "application/json" }),
    ...(url.username && { authorization: `Basic ${encodeBase64(login.buffer)}` }),
  };
  const method = body ? "POST" : "GET";
  return fetch(shown(url) + url.search, { method, headers, body, signal, redirect: "manual" });
}

async function read({ body }: Reply, maxBytes: number): Promise<Uint8Array<ArrayBuffer>> {
  const chunks: Uint8Array<ArrayBuffer>[] = [];
  let size = 0;
  for await (const chunk of body ?? []) {
    size += chunk.length;
    if (size > maxBytes) throw new Error(`the reply is over the limit of ${maxBytes} bytes`);
    chunks.push(chunk as Uint8Array<ArrayBuffer>);
  }
  return new Uint8Array(await new Blob(chunks).arrayBuffer());
}

/** The body of a 200 from an autoscaler's endpoint. Anything else throws, naming the address. */
export async function download(trusting: FetchTrusting, endpoint: Endpoint, options: Download) {
  const fetch = trusting(endpoint.caBundle ? parseCaBundle(endpoint.caBundle) : undefined);
  const first = endpointUrl(endpoint);
  // Other redirects turn a POST into a GET, which loses the question.
  const redirects = options.json ? [307, 308] : [301, 302, 303, 307, 308];
  try {
    for (let [url, hops] = [first, 0]; hops <= MAX_REDIRECTS; hops++) {
      const reply = await send(fetch, url, options);
      if (reply.status === 200) return await read(reply, options.maxBytes);
      const location = reply.headers.get("location");
      if (!location || !redirects.includes(reply.status)) throw new Error(`bad status code ${reply.status}`);
      url = endpointUrl({ url: new URL(location, url).href });
    }
    throw new Error(`more than ${MAX_REDIRECTS} redirects`);
  } catch (error) {
    // workerd gives each network failure a reference of its own, which would make every status differ from the last.
    const cause = messageOf(error).replace(/^internal error; reference.*/, "could not connect");
    throw new Error(`${shown(first)}: ${cause}`);
  }
}
