/** Precaches a release for offline use, and syncs the outbox in the background. */

import type { WorkboxPlugin } from "workbox-core";
import { PrecacheController, PrecacheRoute } from "workbox-precaching";
import { registerRoute } from "workbox-routing";
import { engineAllowsThreads } from "../platform/threads";
import { SYNC_TAG, syncOutbox } from "../reports/outbox-sync";

declare const self: ServiceWorkerGlobalScope & {
  /** Python puts this list at the top of the built file. */
  APP_FILES: {
    url: string;
    revision: string | null;
    integrity: string;
    bytes: number;
    /** A part of a cascade's expert, which the app can start without. */
    deferred: boolean;
  }[];
};

/** Isolates the page even where the host sends no such headers, so that it may use threads. */
const crossOriginIsolation: WorkboxPlugin = {
  async handlerWillRespond({ response }) {
    if (!engineAllowsThreads) return response;
    const headers = new Headers(response.headers);
    headers.set("Cross-Origin-Opener-Policy", "same-origin");
    headers.set("Cross-Origin-Embedder-Policy", "require-corp");
    return new Response(response.body, { status: response.status, headers });
  },
};

/** When storage is full, the page still gets a part that it asks for. */
const uncachedWhenFull: WorkboxPlugin = {
  async handlerDidError({ request, error }) {
    return error.name === "QuotaExceededError" ? fetch(request) : undefined;
  },
};

// A file that is not stored yet is fetched, checked against its hash and stored when asked for.
const precache = new PrecacheController({ plugins: [uncachedWhenFull, crossOriginIsolation] });
precache.addToCacheList(self.APP_FILES);
registerRoute(new PrecacheRoute(precache, { ignoreURLParametersMatching: [/.*/] }));

self.addEventListener("install", (event) => event.waitUntil(install(event)));

/**
 * A release takes over only when its files are stored and have the right hashes. Files that an
 * earlier try or an earlier release stored are not fetched again.
 */
async function install(event: ExtendableEvent): Promise<void> {
  // Only a first install leaves the expert for later. An update must never take one away.
  const isUpdate = self.registration.active !== null;
  const files = self.APP_FILES.filter(({ deferred }) => isUpdate || !deferred);
  const bytesAt = new Map(files.map(({ url, bytes }) => [new URL(url, location.href).href, bytes]));
  const total = files.reduce((sum, { bytes }) => sum + bytes, 0);
  let stored = 0;
  const progress: WorkboxPlugin = {
    async handlerDidComplete({ request, error }) {
      if (error) return;
      stored += bytesAt.get(request.url) ?? 0;
      await postToClients({ progress: stored / total });
    },
  };
  const installer = new PrecacheController({ plugins: [progress] });
  installer.addToCacheList(files);
  await installer.install(event);
  // Another release that became active meanwhile would have deleted this one's files.
  for (const { url } of files) {
    if (!(await precache.matchPrecache(url))) throw new Error(`${url} is not stored`);
  }
}

self.addEventListener("activate", (event) => {
  event.waitUntil(precache.activate(event).then(() => self.clients.claim()));
});

self.addEventListener("message", (event) => {
  if (event.data === "take-over") event.waitUntil(self.skipWaiting());
});

// Android browsers fire this even when the app is closed, and again later if it fails.
self.addEventListener("sync", (event) => {
  const sync = event as ExtendableEvent & { tag: string };
  if (sync.tag !== SYNC_TAG) return;
  sync.waitUntil(
    syncOutbox(new URL(self.registration.scope), () => postToClients({ delivered: true })).then(
      (status) => {
        if (status === "unreachable") throw new Error("reports are still waiting");
      },
    ),
  );
});

async function postToClients(message: object): Promise<void> {
  for (const page of await self.clients.matchAll({ includeUncontrolled: true })) {
    page.postMessage(message);
  }
}
