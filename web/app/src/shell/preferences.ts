/** The user's choices, and the browser's promise to keep stored data. */

import { signal } from "@preact/signals";
import { database, type Preferences } from "./database";

export const preferences = signal<Preferences>({
  language: "",
  vet_number: "",
  keep_place: false,
  farm: "",
  callback_number: "",
});
/** Whether the browser has agreed not to clear the app's data on its own. */
export const persistent = signal(false);

export async function loadPreferences(): Promise<void> {
  const stored = await (await database()).get("settings", "preferences");
  preferences.value = { ...preferences.value, ...stored };
  persistent.value = (await navigator.storage?.persisted?.()) ?? false;
}

/** Resolves to whether the change was stored. Either way it holds until the app closes. */
export async function prefer(change: Partial<Preferences>): Promise<boolean> {
  preferences.value = { ...preferences.value, ...change };
  try {
    // Only the change is written, since another tab may have made others.
    const { store, done } = (await database()).transaction("settings", "readwrite");
    const merged = { ...(await store.get("preferences")), ...change };
    await Promise.all([store.put(merged, "preferences"), done]);
    return true;
  } catch {
    return false;
  }
}

export async function askToPersist(): Promise<void> {
  persistent.value ||= (await navigator.storage?.persist?.().catch(() => false)) ?? false;
}
