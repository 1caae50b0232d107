/** Adding the app to the home screen. */

import { signal } from "@preact/signals";

/** Android browsers offer this. On an iPhone the user must use the Share menu. */
export const installOffer = signal<{ prompt(): Promise<unknown> } | undefined>(undefined);
export const isInstalled = matchMedia("(display-mode: standalone)").matches;

addEventListener("beforeinstallprompt", (event) => {
  installOffer.value = event as Event & { prompt(): Promise<unknown> };
});

export async function acceptInstallOffer(): Promise<void> {
  const offer = installOffer.value;
  installOffer.value = undefined; // It can be used only once.
  await offer?.prompt();
}
