/** The screen is named in the address's fragment, so any static host and sub-path will do. */

import { signal } from "@preact/signals";

const current = () => location.hash.replace(/^#\/?/, "").split("/");

export const route = signal(current());
addEventListener("hashchange", () => {
  route.value = current();
});

/** With `replace`, the Back button skips the screen that is being left. */
export function navigate(path: string, replace = false): void {
  history[replace ? "replaceState" : "pushState"](null, "", `#/${path}`);
  route.value = current();
}
