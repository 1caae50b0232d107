/** Why there is no result. Each has a message in `locales/`, as `problem.<code>`. */
export type ErrorCode =
  | "not_photo"
  | "heic"
  | "damaged"
  | "too_large"
  | "download"
  | "unsupported"
  | "self_test"
  | "failed";

export class ScreeningError extends Error {
  constructor(readonly code: ErrorCode) {
    super(code);
  }
}

export function errorCodeOf(error: unknown): ErrorCode {
  if (error instanceof ScreeningError) return error.code;
  console.error(error);
  return "failed";
}
