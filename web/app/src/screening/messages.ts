/** What the page and the screening worker say to each other. */

import type { Cause } from "./problem";
import type { Release } from "./release";
import type { Screening } from "./result";

export interface Screened {
  screening: Screening;
  /** An upright JPEG with no EXIF, small enough to keep and to send. */
  jpeg: ArrayBuffer;
}

export type Order = { start: Release; base: string } | { photo: Blob };

/** Each order gets one answer. Progress may come before the answer to `start`. */
export type Reply = { progress: number } | { problem: Cause } | { done: Screened | null };
