/** Screens again, with the full model, the photos that the first network left pending. */

import { effect } from "@preact/signals";
import { errorCodeOf } from "../screening/errors";
import type { Screening } from "../screening/model-outputs";
import { callWorker, release, workerState } from "../screening/worker-client";
import { type Photo, withSecondLook } from "./check";
import { checks, findInput, loadJpeg, updateCheck } from "./check-store";

/** A photo whose second look failed stays pending, and is tried again at the next start. */
const attempted = new Set<string>();
let queue: Promise<unknown> = Promise.resolve();

export function watchPendingPhotos(): void {
  effect(() => {
    const state = workerState.value;
    if (state.stage !== "ready" || !state.fullModel) return;
    for (const check of checks.value) {
      for (const photo of check.photos.filter(({ pending, id }) => pending && !attempted.has(id))) {
        attempted.add(photo.id);
        // One at a time, so that a new photo waits for one of these at most.
        queue = queue.then(() => lookAgain(check.id, photo)).catch(console.warn);
      }
    }
  });
}

async function lookAgain(checkId: string, photo: Photo): Promise<void> {
  const screening = await screenAgain(photo).catch((error): Screening => {
    // A truncated photo cannot clear an animal, so it keeps the finding that it has.
    if (errorCodeOf(error) !== "damaged") throw error;
    return {
      ...photo,
      pending: undefined,
      reason: photo.finding === "retake" ? photo.reason : null,
    };
  });
  // A worker that was restarted with no stored expert has only the first network again.
  if (screening.pending) attempted.delete(photo.id);
  else await updateCheck(checkId, (check) => withSecondLook(check, photo.id, screening));
}

async function screenAgain({ id }: Photo): Promise<Screening> {
  const input = await findInput(id);
  if (input && input.size === release.value?.model.input_size) {
    return callWorker("screenInput", input);
  }
  // An update has brought a model of another input size, and only the stored copy can feed it.
  return (await callWorker("screenPhoto", new Blob([await loadJpeg(id)]))).screening;
}
