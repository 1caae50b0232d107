/** Storing the app on the phone, and updating it. */

import { signal } from "@preact/signals";

/** Whether the app will start with no signal and, if not, why. */
export const offline = signal<"unknown" | "stored" | "not_stored" | "insecure">("unknown");
/** A new release's download from 0 to 1, or that release once it is stored whole. */
export const update = signal<number | ServiceWorker | undefined>(undefined);

const UPDATE_CHECK_MS = 10 * 60_000;
const workers: ServiceWorkerContainer | undefined = navigator.serviceWorker;
let firstDownload: ((share: number) => void) | undefined;

/** Store the app if it is not stored yet. Resolves to whether it is. */
export async function install(onProgress?: (share: number) => void): Promise<boolean> {
  if (!workers) {
    offline.value = isSecureContext ? "not_stored" : "insecure";
    return false;
  }
  let stored = Boolean(workers.controller);
  let reached = 0;
  firstDownload = (share) => {
    reached = Math.max(reached, share);
    onProgress?.(reached);
  };
  // Signals drop, and browsers end an install after a few minutes. Go on while each try gains.
  for (let before = -1; !stored && reached > before; ) {
    before = reached;
    stored = await workers.register("sw.js").then(becomesActive, () => false);
  }
  firstDownload = undefined;
  offline.value = stored ? "stored" : "not_stored";
  return stored;
}

export function watchForUpdates(): void {
  if (!workers) return;
  let controlled = Boolean(workers.controller);
  workers.addEventListener("controllerchange", () => {
    // Every open page moves to the new release together, since the old one's files are gone.
    if (controlled || typeof update.value === "object") location.reload();
    controlled = true;
  });
  workers.addEventListener("message", ({ data: { progress } }) => {
    if (progress === undefined) return;
    if (firstDownload) firstDownload(progress);
    else if (typeof update.value === "number") update.value = progress;
  });
  workers.startMessages();
  void workers.ready.then(watch);
}

export function applyUpdate(): void {
  if (typeof update.value === "object") update.value.postMessage("take-over");
}

function watch(registration: ServiceWorkerRegistration): void {
  const show = () => {
    const { waiting, installing } = registration;
    update.value = waiting ?? (installing?.state === "installing" ? 0 : undefined);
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

function becomesActive(registration: ServiceWorkerRegistration): Promise<boolean> {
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
