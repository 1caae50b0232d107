import { effect } from "@preact/signals";
import { render } from "preact";
import { loadChecks } from "./checks/history";
import { keepSending, loadOutbox } from "./reports/outbox";
import { startEngine } from "./screening/engine";
import { App } from "./screens/App";
import { direction, language } from "./shell/language";
import { install, offline, watchForUpdates } from "./shell/offline";
import { loadPreferences } from "./shell/preferences";
import "./ui/base.css";
import "./ui/controls.css";
import "./ui/screens.css";

document.getElementById("not-started")?.remove();
watchForUpdates();
void startEngine();
addEventListener("online", () => {
  startEngine().then(
    () => offline.value === "not_stored" && install(),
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
keepSending();
document.addEventListener("visibilitychange", () => {
  if (!document.hidden) void Promise.allSettled([loadPreferences(), loadChecks(), loadOutbox()]);
});
