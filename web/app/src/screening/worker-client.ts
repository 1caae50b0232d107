/**
 * Starts the screening worker, and sends it photos from the page.
 *
 * Until a cascade's expert has been downloaded, the worker runs its first network alone.
 */

import { signal } from "@preact/signals";
import { precacheApp } from "../platform/service-worker-client";
import { usableThreads } from "../platform/threads";
import { type ErrorCode, errorCodeOf, ScreeningError } from "./errors";
import type { ReleaseManifest } from "./release-manifest";
import {
  type DownloadState,
  downloadParts,
  downloadPartsWithRetry,
  forgetParts,
  hasParts,
  joinParts,
} from "./release-parts";
import type { StartRequest, WORKER_NAME, WorkerCalls, WorkerResponse } from "./worker-messages";

type WorkerState =
  | { stage: "downloading"; progress: number }
  | { stage: "starting" }
  | { stage: "ready"; fullModel: boolean }
  | { stage: "stopped"; cause: ErrorCode };

export const workerState = signal<WorkerState>({ stage: "starting" });
export const release = signal<ReleaseManifest | undefined>(undefined);
/** Set only while the expert is being downloaded. */
export const expertDownload = signal<DownloadState | undefined>(undefined);

let worker: Promise<Worker> | undefined;
/** The worker takes one request at a time. */
let queue: Promise<unknown> = Promise.resolve();
/** After any failure with threads, this page keeps to one. */
let threadsFailed = false;

/** Download what is missing, load the model and test it. After a failure, this tries again. */
export function startWorker(): Promise<Worker> {
  if (!worker) {
    worker = createWorker();
    worker.catch(markFailed);
  }
  return worker;
}

export function callWorker<Call extends "screenPhoto" | "screenInput">(
  call: Call,
  request: WorkerCalls[Call]["request"],
): Promise<WorkerCalls[Call]["result"]> {
  return enqueue(async () => {
    const running = await startWorker();
    try {
      return await sendRequest(running, call, request);
    } catch (error) {
      if (errorCodeOf(error) === "failed") {
        threadsFailed = true;
        await stopWorker(); // A runtime that ran out of memory does not recover.
      }
      throw error;
    }
  });
}

function enqueue<Result>(work: () => Promise<Result>): Promise<Result> {
  const done = queue.then(work);
  queue = done.catch(() => undefined);
  return done;
}

async function stopWorker(): Promise<void> {
  (await worker?.catch(() => undefined))?.terminate();
  worker = undefined;
}

async function createWorker(): Promise<Worker> {
  workerState.value = { stage: "starting" };
  const downloading = (progress: number) => {
    workerState.value = progress < 1 ? { stage: "downloading", progress } : { stage: "starting" };
  };
  if (typeof WebAssembly === "undefined" || typeof OffscreenCanvas === "undefined") {
    throw new ScreeningError("unsupported"); // Checked first, to save the user's data.
  }
  const manifest = await fetchRelease();
  release.value = manifest;
  const stored = await precacheApp(downloading);

  const { model, runtime_parts, model_parts, first_network, self_test } = manifest;
  const full = { parts: model_parts, expected: self_test.expected };
  const chosen = first_network && !(await hasParts(model_parts)) ? first_network : full;
  const parts = [...runtime_parts, ...chosen.parts, ...self_test.parts];
  await downloadParts(manifest, parts, stored ? undefined : downloading);
  const started = await spawnWithFallback({
    runtime: joinParts(runtime_parts),
    graph: joinParts(chosen.parts),
    model,
    selfTest: { picture: joinParts(self_test.parts), expected: chosen.expected },
  });
  workerState.value = { stage: "ready", fullModel: chosen === full };
  if (chosen === full) forgetParts();
  else if (!expertDownload.value) void switchToFullModel(manifest);
  return started;
}

async function switchToFullModel(manifest: ReleaseManifest): Promise<void> {
  await downloadPartsWithRetry(manifest, manifest.model_parts, (state) => {
    expertDownload.value = state;
  });
  await enqueue(async () => {
    await stopWorker(); // WebAssembly gives no memory back while its worker lives.
    expertDownload.value = undefined;
    void startWorker();
  });
}

async function spawnWithFallback(request: Omit<StartRequest, "threads">): Promise<Worker> {
  const threads = threadsFailed ? 1 : usableThreads();
  const spawned = new Worker(new URL("../workers/screening-worker.ts", import.meta.url), {
    type: "module",
    name: "screening" satisfies typeof WORKER_NAME, // Vite reads only literals here.
  });
  try {
    await sendRequest(spawned, "start", { ...request, threads });
    return spawned;
  } catch (error) {
    spawned.terminate();
    if (threads === 1) throw error;
    threadsFailed = true;
    return spawnWithFallback(request);
  }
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

function sendRequest<Call extends keyof WorkerCalls>(
  target: Worker,
  call: Call,
  request: WorkerCalls[Call]["request"],
): Promise<WorkerCalls[Call]["result"]> {
  return new Promise((resolve, reject) => {
    target.onerror = (event) => {
      event.preventDefault();
      // An error with no message means that the worker's own script could not be fetched.
      reject(new ScreeningError(event.message ? "failed" : "download"));
    };
    target.onmessage = ({ data: reply }: MessageEvent<WorkerResponse>) => {
      if ("error" in reply) reject(new ScreeningError(reply.error));
      else resolve(reply.result as WorkerCalls[Call]["result"]);
    };
    target.postMessage({ call, request });
  });
}
