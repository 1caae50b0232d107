/** The page's handle on the screening worker. */

import { signal } from "@preact/signals";
import { install } from "../shell/offline";
import type { Order, Reply, Screened } from "./messages";
import { type Cause, causeOf, Problem } from "./problem";
import type { Release } from "./release";

type EngineState =
  | { stage: "downloading"; progress: number }
  | { stage: "starting" | "ready" }
  | { stage: "stopped"; cause: Cause };

export const engine = signal<EngineState>({ stage: "starting" });
export const release = signal<Release | undefined>(undefined);

let worker: Promise<Worker> | undefined;
/** The worker takes one photo at a time. */
let queue: Promise<unknown> = Promise.resolve();

/** Download what is missing, load the model and test it. After a failure, this tries again. */
export function startEngine(): Promise<Worker> {
  if (!worker) {
    worker = launch();
    worker.catch(stop);
  }
  return worker;
}

export function screen(photo: Blob): Promise<Screened> {
  const screened = queue.then(async () => {
    const running = await startEngine();
    try {
      return (await ask(running, { photo })) as Screened;
    } catch (error) {
      if (causeOf(error) === "failed") {
        running.terminate(); // A runtime that ran out of memory does not recover.
        worker = undefined;
      }
      throw error;
    }
  });
  queue = screened.catch(() => undefined);
  return screened;
}

async function launch(): Promise<Worker> {
  engine.value = { stage: "starting" };
  const downloading = (progress: number) => {
    engine.value = progress < 1 ? { stage: "downloading", progress } : { stage: "starting" };
  };
  if (typeof WebAssembly === "undefined" || typeof OffscreenCanvas === "undefined") {
    throw new Problem("unsupported"); // Before the user has paid for the download.
  }
  const start = await fetchRelease();
  release.value = start;
  const stored = await install(downloading);
  const started = new Worker(new URL("../workers/screening.ts", import.meta.url), {
    type: "module",
  });
  try {
    await ask(started, { start, base: document.baseURI }, stored ? undefined : downloading);
  } catch (error) {
    started.terminate();
    throw error;
  }
  engine.value = { stage: "ready" };
  return started;
}

async function fetchRelease(): Promise<Release> {
  try {
    return await (await fetch("release.json", { cache: "no-cache" })).json();
  } catch {
    throw new Problem("download");
  }
}

function stop(error: unknown): void {
  worker = undefined;
  engine.value = { stage: "stopped", cause: causeOf(error) };
}

function ask(target: Worker, order: Order, onProgress?: (share: number) => void) {
  return new Promise<Screened | null>((resolve, reject) => {
    // An error with no message means that the worker's own script could not be fetched.
    target.onerror = (event) => reject(new Problem(event.message ? "failed" : "download"));
    target.onmessage = ({ data: reply }: MessageEvent<Reply>) => {
      if ("progress" in reply) onProgress?.(reply.progress);
      else if ("problem" in reply) reject(new Problem(reply.problem));
      else resolve(reply.done);
    };
    target.postMessage(order);
  });
}
