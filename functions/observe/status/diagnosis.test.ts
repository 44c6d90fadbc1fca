import { expect, test } from "vitest";
import { diagnose } from "./diagnosis.ts";
import { phaseOf } from "./views.ts";

const NOW = 10_000_000;
const aged = (state, seconds) => ({ state, createdAt: NOW - seconds * 1000 });
const warned = (reason, seconds) => ({ reason, message: "Why.", at: NOW - seconds * 1000 });
const scaler = (status) => [{ name: "buffer", status }];

test.each([
  { rule: "a full fleet needs no note", members: [aged("Ready", 900)], want: [] },
  { rule: "a server may take a while to start", members: [aged("Scheduled", 30)], want: [] },
  {
    rule: "a game that never calls Ready",
    members: [aged("Scheduled", 300)],
    want: [/^stuck 1 server has .* 5 min .*Ready\(\)/],
  },
  { rule: "no free port", members: [aged("PortAllocation", 20)], want: [/^stuck .*host port/] },
  {
    rule: "no room",
    members: [aged("Starting", 5)],
    warning: warned("Unschedulable", 2),
    want: [/^stuck No node .* Why\.$/],
  },
  {
    rule: "a bad image",
    members: [aged("Scheduled", 5)],
    warning: warned("ErrImagePull", 2),
    want: [/^stuck Its image/],
  },
  {
    rule: "a crash loop",
    members: [aged("Starting", 1)],
    warning: warned("FailedStart", 40),
    want: [/^stuck .*fail before/],
  },
  { rule: "a quota", members: [], warning: warned("FailedCreate", 2), want: [/^stuck .*cannot be created/] },
  {
    rule: "an old warning still explains a server as old",
    members: [aged("Starting", 900)],
    warning: warned("Unschedulable", 800),
    want: [/^stuck No node/],
  },
  {
    rule: "an old warning says nothing of new servers",
    members: [aged("Starting", 5)],
    warning: warned("Unschedulable", 800),
    want: [],
  },
  {
    rule: "a later success ends a warning",
    desired: 2,
    members: [aged("Ready", 9), aged("Starting", 1)],
    warning: warned("FailedStart", 40),
    want: [],
  },
  { rule: "no reconciler", members: [], isReconciled: false, want: [/^stuck Nothing is reconciling/] },
  {
    rule: "a failing autoscaler",
    members: [aged("Ready", 9)],
    autoscalers: scaler({ ableToScale: false, message: "Why." }),
    want: [/^stuck Autoscaler buffer .* Why\.$/],
  },
  {
    rule: "sold out",
    members: [aged("Allocated", 9)],
    autoscalers: scaler({ scalingLimited: true }),
    want: [/^warning Every server .* limit/],
  },
  {
    rule: "a rollout that waits for matches",
    members: [aged("Allocated", 9), aged("Ready", 9)],
    rollout: { outdated: 1 },
    outdatedHeld: 1,
    want: [/^info .* 1 server\.$/],
  },
  {
    rule: "a rollout whose new servers fail",
    members: [aged("Ready", 900), aged("Scheduled", 9)],
    rollout: { outdated: 1 },
    warning: warned("ImagePullBackOff", 2),
    want: [/^stuck Its image/],
  },
])("$rule", ({ want, members, ...given }) => {
  const servers = { allocated: 0, reserved: 0, ready: 0, starting: 0, failed: 0, leaving: 0 };
  for (const { state } of members) servers[phaseOf(state)]++;
  const notes = diagnose(
    { desired: 1, outdatedHeld: 0, autoscalers: [], isReconciled: true, servers, members, ...given },
    NOW,
  );
  expect(notes.map(({ level, text }) => `${level} ${text}`)).toEqual(want.map((each) => expect.stringMatching(each)));
});
