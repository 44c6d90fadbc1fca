import { expect, test } from "vitest";
import { FLEETS, GAME_SERVERS } from "../../shared/kube/kinds.ts";
import { normal, warning } from "./plan/actions.ts";
import { Recorder } from "./recorder.ts";

const NOW = Date.UTC(2027, 0);
const about = (uid: string, kind = GAME_SERVERS as typeof FLEETS | typeof GAME_SERVERS) => ({
  kind,
  metadata: { name: uid, uid, resourceVersion: "1" },
});

test("a flood sheds Normal events about servers, but not a fleet's, and no warning", () => {
  const recorder = new Recorder();
  for (let index = 0; index < 1000; index++) {
    recorder.record(normal(about(`${index}`), "Ready", ""), NOW, index);
    recorder.record(warning(about(`${index}`), "Unhealthy", ""), NOW, index);
  }
  recorder.record(normal(about("fleet", FLEETS), "ScalingGameServerSet", ""), NOW, 1000);
  expect(recorder.warnings).toHaveLength(1000);
  expect(recorder.normal.length).toBeLessThan(50);
  expect(recorder.normal.at(-1)?.reason).toBe("ScalingGameServerSet");
});

test("a topic is repeated once a minute", () => {
  const recorder = new Recorder();
  for (const second of [0, 30, 61])
    recorder.record(warning(about("a"), "Failed", `${second}`, "topic"), NOW + second * 1000, 0);
  expect(recorder.warnings.map(({ message }) => message)).toEqual(["0", "61"]);
});
