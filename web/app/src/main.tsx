import { effect } from "@preact/signals";
import { render } from "preact";
import { loadChecks } from "./checks/check-store";
import { watchPendingPhotos } from "./checks/second-look";
import { direction, language } from "./platform/i18n";
import { offlineStatus, precacheApp, watchForUpdates } from "./platform/service-worker-client";
import { loadOutbox, startAutoSync } from "./reports/outbox-store";
import { startWorker } from "./screening/worker-client";
import { App } from "./screens/App";
import { loadPreferences } from "./storage/preferences";
import "./ui/base.css";
import "./ui/controls.css";
import "./ui/screens.css";

document.getElementById("not-started")?.remove();
watchForUpdates();
void startWorker();
addEventListener("online", () => {
  startWorker().then(
    () => offlineStatus.value === "not_stored" && precacheApp(),
    () => undefined, // The home screen shows why.
  );
});

effect(() => {
  Object.assign(document.documentElement, { lang: language.value, dir: direction.value });
});

// Without storage the app still screens.
const loads = await Promise.allSettled([loadPreferences(), loadChecks(), loadOutbox()]);
const storageFailed = loads.some(({ status }) => status === "rejected");
render(<App storageFailed={storageFailed} />, document.getElementById("app") as HTMLElement);
startAutoSync();
watchPendingPhotos();
document.addEventListener("visibilitychange", () => {
  if (!document.hidden) void Promise.allSettled([loadPreferences(), loadChecks(), loadOutbox()]);
});
