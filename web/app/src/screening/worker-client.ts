/** Starts the screening worker, and sends it photos from the page. */

import { signal } from "@preact/signals";
import { precacheApp } from "../platform/service-worker-client";
import { type ErrorCode, errorCodeOf, ScreeningError } from "./errors";
import type { ReleaseManifest } from "./release-manifest";
import type { ScreenedPhoto, WorkerRequest, WorkerResponse } from "./worker-messages";

type WorkerState =
  | { stage: "downloading"; progress: number }
  | { stage: "starting" | "ready" }
  | { stage: "stopped"; cause: ErrorCode };

export const workerState = signal<WorkerState>({ stage: "starting" });
export const release = signal<ReleaseManifest | undefined>(undefined);

let worker: Promise<Worker> | undefined;
/** The worker takes one photo at a time. */
let queue: Promise<unknown> = Promise.resolve();

/** Download what is missing, load the model and test it. After a failure, this tries again. */
export function startWorker(): Promise<Worker> {
  if (!worker) {
    worker = createWorker();
    worker.catch(markFailed);
  }
  return worker;
}

export function screenInWorker(photo: Blob): Promise<ScreenedPhoto> {
  const screened = queue.then(async () => {
    const running = await startWorker();
    try {
      return (await sendRequest(running, { photo })) as ScreenedPhoto;
    } catch (error) {
      if (errorCodeOf(error) === "failed") {
        running.terminate(); // A runtime that ran out of memory does not recover.
        worker = undefined;
      }
      throw error;
    }
  });
  queue = screened.catch(() => undefined);
  return screened;
}

async function createWorker(): Promise<Worker> {
  workerState.value = { stage: "starting" };
  const downloading = (progress: number) => {
    workerState.value = progress < 1 ? { stage: "downloading", progress } : { stage: "starting" };
  };
  if (typeof WebAssembly === "undefined" || typeof OffscreenCanvas === "undefined") {
    throw new ScreeningError("unsupported"); // Checked first, to save the user's data.
  }
  const start = await fetchRelease();
  release.value = start;
  const stored = await precacheApp(downloading);
  const started = new Worker(new URL("../workers/screening-worker.ts", import.meta.url), {
    type: "module",
  });
  try {
    await sendRequest(started, { start, base: document.baseURI }, stored ? undefined : downloading);
  } catch (error) {
    started.terminate();
    throw error;
  }
  workerState.value = { stage: "ready" };
  return started;
}

async function fetchRelease(): Promise<ReleaseManifest> {
  try {
    return await (await fetch("release.json", { cache: "no-cache" })).json();
  } catch {
    throw new ScreeningError("download");
  }
}

function markFailed(error: unknown): void {
  worker = undefined;
  workerState.value = { stage: "stopped", cause: errorCodeOf(error) };
}

function sendRequest(
  target: Worker,
  request: WorkerRequest,
  onProgress?: (fraction: number) => void,
) {
  return new Promise<ScreenedPhoto | null>((resolve, reject) => {
    // An error with no message means that the worker's own script could not be fetched.
    target.onerror = (event) => reject(new ScreeningError(event.message ? "failed" : "download"));
    target.onmessage = ({ data: reply }: MessageEvent<WorkerResponse>) => {
      if ("progress" in reply) onProgress?.(reply.progress);
      else if ("error" in reply) reject(new ScreeningError(reply.error));
      else resolve(reply.done);
    };
    target.postMessage(request);
  });
}
