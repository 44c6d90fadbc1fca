import { describe, expect, test } from "vitest";
import { Refusal } from "../../functions/refusal.ts";
import { createClient } from "./index.ts";

/** Each step answers one request: `ok`, `lost`, a bare status, or a refusal's reason and cluster. The last repeats. */
async function play(steps, options = {}) {
  const sent = [];
  const fetch = async (_url, { headers, body }) => {
    const [step, cluster] = (steps[sent.length] ?? steps.at(-1)).split(" ");
    sent.push({ headers, avoids: JSON.parse(body).routing?.avoidClusters ?? [] });
    if (step === "lost") throw new TypeError("fetch failed");
    if (step === "ok") return Response.json({ gameServerName: "server" });
    if (Number(step)) return new Response("<html>", { status: Number(step) });
    const reply = new Refusal(step, "no", cluster).toResponse();
    reply.headers.delete("retry-after");
    return reply;
  };
  const client = createClient({ url: "http://berth.invalid", token: "t", fetch });
  const outcome = await client.allocate({}, options).catch((error) => error);
  const keys = [...new Set(sent.map(({ headers }) => headers["idempotency-key"]))];
  const trail = sent.map(({ headers, avoids }) => keys.indexOf(headers["idempotency-key"]) + avoids.join(""));
  return { outcome, sent, trail: trail.join(" ") };
}

describe.concurrent("the client", () => {
  test.for([
    ["retries under one key", ["lost", "502", "InDoubt a", "Overloaded", "ok"], "0 0 0 0 0"],
    ["moves on from a dead home", ["HomeUnreachable a", "HomeUnreachable b", "ok"], "0 1a 2ab"],
    ["moves on if its only doubt died with the home", ["InDoubt a", "HomeUnreachable a", "ok"], "0 0 1a"],
    ["stays if another cluster may hold its server", ["InDoubt b", "HomeUnreachable a", "ok"], "0 0 0"],
    ["stays if it cannot tell where its doubt lies", ["InDoubt", "HomeUnreachable a", "ok"], "0 0 0"],
    ["stays after a lost reply", ["lost", "HomeUnreachable a", "ok"], "0 0 0"],
    ["goes back if there is no other cluster", ["HomeUnreachable a", "FailedPrecondition", "ok"], "0 1a 0"],
    ["never trades the caller's key", ["HomeUnreachable a", "ok"], "0 0", { key: "match-1" }],
  ])("%s", async ([, steps, want, options]) => {
    const { outcome, trail } = await play(steps, options);
    expect([outcome.gameServerName, trail]).toEqual(["server", want]);
  });

  test.for(["Full", "InvalidArgument", "Unauthenticated", "FailedPrecondition"])(
    "takes %s as final",
    async (reason) => {
      expect(await play([reason])).toMatchObject({ outcome: { reason, inDoubt: false }, trail: "0" });
    },
  );

  test("gives up at its deadline, and says how to settle the doubt", async () => {
    const { outcome, sent } = await play(["InDoubt a", "Unavailable"], { deadlineMs: 500 });
    expect(outcome).toMatchObject({ inDoubt: true, key: sent[0].headers["idempotency-key"], request: {} });
    expect(Number.parseInt(sent[0].headers["grpc-timeout"], 10)).toBeLessThan(500);
  });

  test("stops retrying when told to", async () => {
    const { outcome } = await play(["Overloaded"], { signal: AbortSignal.timeout(100), deadlineMs: 600_000 });
    expect(outcome.reason).toBe("Overloaded");
  });

  test("refuses a token that no header can carry, without repeating it", () => {
    expect(() => createClient({ url: "http://berth.invalid", token: "se\ncret" })).toThrow(/^the token must be ASCII/);
  });
});
