/** Precaches a whole release for offline use, and syncs the outbox in the background. */

import { PrecacheController, PrecacheRoute } from "workbox-precaching";
import { registerRoute } from "workbox-routing";
import { SYNC_TAG, syncOutbox } from "../reports/outbox-sync";

declare const self: ServiceWorkerGlobalScope & {
  /** Python puts this list at the top of the built file. */
  APP_FILES: { url: string; revision: string | null; integrity: string; bytes: number }[];
};

const files = self.APP_FILES;
const bytesAt = new Map(files.map(({ url, bytes }) => [new URL(url, location.href).href, bytes]));
const total = [...bytesAt.values()].reduce((sum, bytes) => sum + bytes, 0);
let stored = 0;

const precache = new PrecacheController({
  plugins: [
    {
      async handlerDidComplete({ event, request, error }) {
        if (event.type !== "install" || error) return;
        stored += bytesAt.get(request.url) ?? 0;
        await postToClients({ progress: stored / total });
      },
    },
  ],
});
precache.addToCacheList(files);
registerRoute(new PrecacheRoute(precache, { ignoreURLParametersMatching: [/.*/] }));

// A release takes over only when every file is stored and has the right hash. Files that an
// earlier try or an earlier release stored are not fetched again.
self.addEventListener("install", (event) => {
  event.waitUntil(
    precache.install(event).then(async () => {
      // Another release that became active meanwhile would have deleted this one's files.
      for (const { url } of files) {
        if (!(await precache.matchPrecache(url))) throw new Error(`${url} is not stored`);
      }
    }),
  );
});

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
