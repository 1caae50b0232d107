/** Registers the service worker, which stores the app for offline use, and tracks updates. */

import { signal } from "@preact/signals";

/** Whether the app will start with no signal and, if not, why. */
export const offlineStatus = signal<"unknown" | "stored" | "not_stored" | "insecure">("unknown");
/** A new release's download from 0 to 1, or that release once it is stored whole. */
export const pendingUpdate = signal<number | ServiceWorker | undefined>(undefined);

const UPDATE_CHECK_MS = 10 * 60_000;
const MAX_STALLED_INSTALLS = 3;
const serviceWorkers: ServiceWorkerContainer | undefined = navigator.serviceWorker;
let onFirstDownloadProgress: ((fraction: number) => void) | undefined;

/** Store the app if it is not stored yet. Resolves to whether it is. */
export async function precacheApp(onProgress?: (fraction: number) => void): Promise<boolean> {
  if (!serviceWorkers) {
    offlineStatus.value = isSecureContext ? "not_stored" : "insecure";
    return false;
  }
  let stored = Boolean(serviceWorkers.controller);
  let progressSoFar = 0;
  onFirstDownloadProgress = (fraction) => {
    progressSoFar = Math.max(progressSoFar, fraction);
    onProgress?.(progressSoFar);
  };
  // Connections drop, and browsers end an install after a few minutes. Retry while it progresses.
  // Its messages can arrive after it has failed, so one try with no progress proves nothing.
  for (let stalls = 0; !stored && stalls < MAX_STALLED_INSTALLS; ) {
    const before = progressSoFar;
    stored = await serviceWorkers.register("sw.js").then(waitUntilActive, () => false);
    stalls = progressSoFar > before ? 0 : stalls + 1;
  }
  onFirstDownloadProgress = undefined;
  offlineStatus.value = stored ? "stored" : "not_stored";
  return stored;
}

export function watchForUpdates(): void {
  if (!serviceWorkers) return;
  let controlled = Boolean(serviceWorkers.controller);
  serviceWorkers.addEventListener("controllerchange", () => {
    // Every open page moves to the new release together, since the old one's files are gone.
    if (controlled || typeof pendingUpdate.value === "object") location.reload();
    controlled = true;
  });
  serviceWorkers.addEventListener("message", ({ data: { progress } }) => {
    if (progress === undefined) return;
    if (onFirstDownloadProgress) onFirstDownloadProgress(progress);
    else if (typeof pendingUpdate.value === "number") pendingUpdate.value = progress;
  });
  serviceWorkers.startMessages();
  void serviceWorkers.ready.then(watch);
}

export function applyUpdate(): void {
  if (typeof pendingUpdate.value === "object") pendingUpdate.value.postMessage("take-over");
}

function watch(registration: ServiceWorkerRegistration): void {
  const show = () => {
    const { waiting, installing } = registration;
    pendingUpdate.value = waiting ?? (installing?.state === "installing" ? 0 : undefined);
    installing?.addEventListener("statechange", show, { once: true });
  };
  show();
  registration.addEventListener("updatefound", show);
  // With no signal this fails, and the stored release carries on.
  const check = () => void registration.update().catch(() => undefined);
  addEventListener("online", check);
  document.addEventListener("visibilitychange", () => document.hidden || check());
  setInterval(check, UPDATE_CHECK_MS);
}

function waitUntilActive(registration: ServiceWorkerRegistration): Promise<boolean> {
  const worker = registration.active ?? registration.waiting ?? registration.installing;
  return new Promise((resolve) => {
    const settle = () => {
      if (!worker || worker.state === "redundant") resolve(false);
      else if (worker.state === "activated") resolve(true);
    };
    worker?.addEventListener("statechange", settle);
    settle();
  });
}
