import { describe, expect, test } from "vitest";
import { GAME_SERVERS } from "../../shared/kube/kinds.ts";
import { eventually, seedServers, useCluster } from "../support/index.ts";
import { startBoth } from "./isolates.ts";
import { allocated, anyServer, keyed, read } from "./support.ts";

const cluster = await useCluster({ controllers: false });
const { kube } = cluster;
const proxy = await cluster.startProxy();

// A caller who hears Gone starts again under a new key, so the old key must never take a server afterwards.
describe.each(await startBoth(cluster, proxy))("$under", { concurrent: true }, ({ worker }) => {
  /** A keyed request whose claim is still on its way when its server is deleted. */
  async function overtaken() {
    const namespace = await cluster.namespace();
    await seedServers(kube, namespace, 2);
    const ask = (isolate) => read(worker.allocate(anyServer(namespace), keyed(namespace, { isolate })));
    const claim = proxy.inject({ method: "PATCH", path: `/${namespace}/gameservers/` }, { hold: "request", times: 1 });
    const first = ask(0);
    await eventually(() => expect(claim.hits).toHaveLength(1));
    const name = claim.hits[0].path.split("/").at(-1);
    await kube.patch(GAME_SERVERS, { namespace, name }, { metadata: { finalizers: null } });
    await kube.delete(GAME_SERVERS, { namespace, name });
    /** Whichever way the race goes, all who ask must hear the same. */
    async function expectAgreement(second) {
      const answers = [await first, await second, await ask(2)].filter(({ reason }) => reason !== "InDoubt");
      const taken = (await allocated(kube, namespace)).map(({ metadata }) => metadata.name);
      expect(taken.length).toBeLessThan(2);
      expect(new Set(answers.map((it) => it.gameServerName ?? it.reason))).toEqual(new Set([taken[0] ?? "Gone"]));
    }
    return { namespace, name, ask, claim, first, expectAgreement };
  }

  test("a key that was answered Gone takes no other server", async () => {
    const { ask, claim, expectAgreement } = await overtaken();
    const second = await ask(1);
    expect(second.reason).toBe("Gone");
    claim.release();
    await expectAgreement(second);
  });

  test("a key that has moved on is not answered Gone from an old read of its record", async () => {
    const { namespace, name, ask, claim, first, expectAgreement } = await overtaken();
    const startedAt = Date.now();
    const isLateLook = ({ method, path }) =>
      method === "GET" && path.endsWith(`/${namespace}/gameservers/${name}`) && Date.now() - startedAt > 1000;
    const look = proxy.inject(isLateLook, { hold: "reply", times: 1 });
    // Slow enough that the duplicate's patience has run out by the look that is held.
    proxy.inject({ method: "GET", path: `/${namespace}/gameservers/${name}` }, { delayMs: 1100, times: 1 });
    const second = ask(1);
    await eventually(() => expect(look.hits).toHaveLength(1));
    claim.release();
    await first;
    look.release();
    await expectAgreement(second);
  });
});
