/** The messages between the page and the screening worker. */

import type { ErrorCode } from "./errors";
import type { ModelInput, Screening } from "./model-outputs";
import type { ExpectedOutputs, ModelRecord } from "./release-manifest";

/** ONNX Runtime starts its threads from the worker's own script, under other names. */
export const WORKER_NAME = "screening";

export interface StartRequest {
  runtime: Blob;
  graph: Blob;
  model: ModelRecord;
  selfTest: { picture: Blob; expected: ExpectedOutputs };
  threads: number;
}

export interface ScreenedPhoto {
  screening: Screening;
  /** An upright JPEG with no EXIF, small enough to keep and to send. */
  jpeg: ArrayBuffer;
  /** If the screening is pending, what the full model must be given. */
  input?: ModelInput;
}

/** What each kind of request carries, and what it is answered with. */
export interface WorkerCalls {
  start: { request: StartRequest; result: null };
  screenPhoto: { request: Blob; result: ScreenedPhoto };
  screenInput: { request: ModelInput; result: Screening };
}

export type WorkerRequest = {
  [Call in keyof WorkerCalls]: { call: Call; request: WorkerCalls[Call]["request"] };
}[keyof WorkerCalls];

export type WorkerResponse = { error: ErrorCode } | { result: unknown };
