import { expect, test } from "vitest";
import { hashFraction } from "../../../shared/hash.ts";
import { order } from "./order.ts";

const places = [
  { name: "tokyo", priority: 2, weight: 1, location: { latitude: 35.7, longitude: 139.7 } },
  { name: "oregon", priority: 1, weight: 1, location: { latitude: 45, longitude: -122 } },
  { name: "constructor", priority: 0, weight: 1 },
  { name: "drained", priority: 0, weight: 0 },
];
const players = [{ latencyMs: { tokyo: 20, oregon: 70 } }, { latencyMs: { tokyo: 90, oregon: 80 } }];

test.each([
  ["priority", {}, "constructor oregon tokyo"],
  ["the worst latency, unmeasured last", { players }, "oregon tokyo constructor"],
  ["the cap", { players, maxLatencyMs: 85 }, "oregon"],
  ["distance across the date line", { location: { latitude: 30, longitude: -179 } }, "tokyo oregon constructor"],
  ["latency before location", { players, location: places[0].location }, "oregon tokyo constructor"],
  ["what is to be avoided", { avoidClusters: ["constructor"] }, "oregon tokyo"],
])("clusters are ordered by %s", (_rule, routing, wanted) => {
  expect(
    order(places, routing, () => 0.5)
      .map(({ name }) => name)
      .join(" "),
  ).toBe(wanted);
});

test("keys spread over equal clusters by weight", () => {
  const equal = [1, 3].map((weight) => ({ name: `w${weight}`, priority: 0, weight }));
  const homes = Array.from({ length: 4000 }, (_, key) => order(equal, {}, (name) => hashFraction(key + name))[0].name);
  expect(Math.abs(homes.filter((name) => name === "w1").length - 1000)).toBeLessThan(120);
});
