/** Why there is no result. Each has its words in the catalogues, as `problem.<cause>`. */
export type Cause =
  | "not_photo"
  | "heic"
  | "damaged"
  | "too_large"
  | "download"
  | "unsupported"
  | "self_test"
  | "failed";

export class Problem extends Error {
  constructor(override readonly cause: Cause) {
    super(cause);
  }
}

export function causeOf(error: unknown): Cause {
  if (error instanceof Problem) return error.cause;
  console.error(error);
  return "failed";
}
