/** The user's preferences, and the request for persistent storage. */

import { signal } from "@preact/signals";
import { getDatabase, type Preferences } from "./database";

export const preferences = signal<Preferences>({
  language: "",
  vet_number: "",
  keep_place: false,
  farm: "",
  callback_number: "",
});
/** Whether the browser has agreed not to clear the app's data on its own. */
export const storageIsPersistent = signal(false);

export async function loadPreferences(): Promise<void> {
  const stored = await (await getDatabase()).get("settings", "preferences");
  preferences.value = { ...preferences.value, ...stored };
  storageIsPersistent.value = (await navigator.storage?.persisted?.()) ?? false;
}

/** Resolves to whether the change was stored. Either way it holds until the app closes. */
export async function savePreferences(change: Partial<Preferences>): Promise<boolean> {
  preferences.value = { ...preferences.value, ...change };
  try {
    // Only the change is written, since another tab may have made others.
    const { store, done } = (await getDatabase()).transaction("settings", "readwrite");
    const merged = { ...(await store.get("preferences")), ...change };
    await Promise.all([store.put(merged, "preferences"), done]);
    return true;
  } catch {
    return false;
  }
}

export async function requestPersistentStorage(): Promise<void> {
  storageIsPersistent.value ||= (await navigator.storage?.persist?.().catch(() => false)) ?? false;
}
