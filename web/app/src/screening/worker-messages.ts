/** The messages between the page and the screening worker. */

import type { ErrorCode } from "./errors";
import type { Screening } from "./model-outputs";
import type { ReleaseManifest } from "./release-manifest";

export interface ScreenedPhoto {
  screening: Screening;
  /** An upright JPEG with no EXIF, small enough to keep and to send. */
  jpeg: ArrayBuffer;
}

export type WorkerRequest = { start: ReleaseManifest; base: string } | { photo: Blob };

/** Each request gets one `done` or `error`. For `start`, `progress` messages may come first. */
export type WorkerResponse =
  { progress: number } | { error: ErrorCode } | { done: ScreenedPhoto | null };
