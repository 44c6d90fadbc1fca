/** The gRPC status codes that the sidecar gives. */
export const CODE = {
  cancelled: 1,
  unknown: 2,
  invalidArgument: 3,
  notFound: 5,
  resourceExhausted: 8,
  unimplemented: 12,
} as const;

export type Code = (typeof CODE)[keyof typeof CODE];

/** A refused call. Most are Unknown, as games tell them apart by their text. */
export class SdkError extends Error {
  readonly code: Code;

  constructor(message: string, code: Code = CODE.unknown) {
    super(message);
    this.code = code;
  }
}

export function codeOf(error: unknown): Code {
  return error instanceof SdkError ? error.code : CODE.unknown;
}
