import { expect, test } from "vitest";
import { templateMeaning } from "./template-meaning.ts";

const meaning = ({ game, pod, spec, ...rest }) =>
  templateMeaning({
    ...rest,
    spec: { ...spec, template: { spec: { containers: [{ name: "game", ...game }], ...pod } } },
  });
const limits = (limits) => ({ game: { resources: { limits } } });
const env = (...env) => ({ game: { env } });

test.each([
  [
    {},
    {
      metadata: { creationTimestamp: null, labels: {} },
      game: { resources: {}, args: [] },
      spec: { health: {}, sdkServer: {} },
    },
  ],
  [{}, { pod: { hostNetwork: false, nodeSelector: {}, hostname: "" }, spec: { immutableReplicas: 1, ports: null } }],
  [limits({ cpu: 0.5, memory: "1024Mi" }), limits({ memory: "1Gi", cpu: "500m" })],
  [
    env({ valueFrom: { resourceFieldRef: { resource: "a" } } }),
    env({ valueFrom: { resourceFieldRef: { resource: "a", divisor: "0" } } }),
  ],
])("%j means the same as %j", (a, b) => expect(meaning(a)).toBe(meaning(b)));

test.each([
  [{}, { pod: { automountServiceAccountToken: false } }],
  [{}, { pod: { terminationGracePeriodSeconds: 0 } }],
  [{}, { metadata: { labels: { count: "" } } }],
  [{}, { spec: { counters: { count: {} } } }],
  [{}, limits({ cpu: "0" })],
  [{ pod: { topologySpreadConstraints: [{}] } }, { pod: { topologySpreadConstraints: [{ labelSelector: {} }] } }],
  [env({ value: "1000m" }), env({ value: "1" })],
  [env({ name: "a" }, { name: "b" }), env({ name: "b" }, { name: "a" })],
])("%j differs from %j", (a, b) => expect(meaning(a)).not.toBe(meaning(b)));
