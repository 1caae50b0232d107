/** Adding the app to the home screen. */

import { signal } from "@preact/signals";

/** Android browsers offer this. On an iPhone the user must use the Share menu. */
export const installPrompt = signal<{ prompt(): Promise<unknown> } | undefined>(undefined);
export const isInstalled = matchMedia("(display-mode: standalone)").matches;

addEventListener("beforeinstallprompt", (event) => {
  installPrompt.value = event as Event & { prompt(): Promise<unknown> };
});

export async function showInstallPrompt(): Promise<void> {
  const event = installPrompt.value;
  installPrompt.value = undefined; // It can be used only once.
  await event?.prompt();
}
