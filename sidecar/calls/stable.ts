import type { KeyValue, SDK } from "../../shared/protocol/generated/sdk_pb.ts";
import {
  annotationKeyProblem,
  annotationsBytes,
  labelKeyProblem,
  labelValueProblem,
  MAX_ANNOTATIONS_BYTES,
} from "../../shared/syntax.ts";
import { CODE, SdkError } from "../errors.ts";
import type { Handlers } from "./handlers.ts";

const KEY_PREFIX = "agones.dev/sdk-";
// An allocation and the sidecar's own mark must always fit beside the game's annotations.
const ANNOTATIONS_HEADROOM_BYTES = 4096;

const quote = (text: string) => JSON.stringify(text.slice(0, 300));

function refuseIf(problem: string | undefined, what: string): void {
  if (problem) throw new SdkError(`invalid ${what}: ${problem}`, CODE.invalidArgument);
}

/** The key as it is stored, which is the one that Kubernetes will judge. */
function storedKey({ key }: KeyValue, noun: string, problemWith: (key: string) => string | undefined): string {
  const name = KEY_PREFIX + key;
  const problem = problemWith(name);
  refuseIf(
    problemWith(key) ?? (problem && `it is stored as ${quote(name)}, whose ${problem}`),
    `${noun} key ${quote(key)}`,
  );
  return name;
}

export const stable: Handlers<typeof SDK> = {
  ready: (session) => session.ready(),
  allocate: (session) => session.allocate(),
  reserve: (session, { seconds }) => session.reserve(Number(seconds)),
  shutdown: (session) => session.shutdown(),
  getGameServer: (session) => session.view,

  setLabel(session, pair) {
    const name = storedKey(pair, "label", labelKeyProblem);
    refuseIf(labelValueProblem(pair.value), `label value ${quote(pair.value)} for key ${quote(pair.key)}`);
    session.submit({ kind: "labels", name, value: pair.value });
  },

  setAnnotation(session, pair) {
    const name = storedKey(pair, "annotation", annotationKeyProblem);
    const most = MAX_ANNOTATIONS_BYTES - ANNOTATIONS_HEADROOM_BYTES;
    const { annotations = {} } = session.expected.metadata;
    const bytes = annotationsBytes({ ...annotations, [name]: pair.value });
    const isTooLarge = bytes > most && bytes > annotationsBytes(annotations);
    refuseIf(
      isTooLarge ? `annotations may total ${most} bytes` : undefined,
      `annotation value for key ${quote(pair.key)}`,
    );
    session.submit({ kind: "annotations", name, value: pair.value });
  },
};
