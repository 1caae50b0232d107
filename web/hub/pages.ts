/** What every page of the hub gets: local times and keys. The pages work without it. */

import "./layout.css";
import "./components.css";
import "./figures.css";
import "./cases.css";

const all = <T extends HTMLElement>(selector: string) => [
  ...document.querySelectorAll<T>(selector),
];

const LOCAL = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short" });
for (const time of all<HTMLTimeElement>("time[datetime]")) {
  time.title = time.textContent;
  time.textContent = LOCAL.format(new Date(time.dateTime));
}

// On a phone, the filters would push what they filter off the screen.
if (matchMedia("(max-width: 760px)").matches) {
  for (const filters of all<HTMLDetailsElement>(".filters")) filters.open = false;
}

for (const button of all("[data-print]")) {
  button.hidden = false;
  button.addEventListener("click", () => print());
}

// A second click on a slow connection would be taken for another vet's change.
addEventListener("submit", (event) => {
  const form = event.target as HTMLFormElement;
  if (form.method !== "post") return;
  if (form.ariaBusy) event.preventDefault();
  form.ariaBusy = "true";
  // Signing in again in another tab replaces the token that this page was drawn with.
  const token = document.cookie.match(/(?:^|; )herdlens_csrf=(\w+)/)?.[1];
  const field = form.querySelector<HTMLInputElement>("[name=csrfmiddlewaretoken]");
  if (token && field) field.value = token;
  setTimeout(() => form.removeAttribute("aria-busy"), 20_000); // The browser may have given up.
});
addEventListener("pageshow", () => {
  for (const form of all("form[aria-busy]")) form.removeAttribute("aria-busy");
});

function moveAmongRows(by: number): void {
  const rows = all("[data-row]");
  const at = rows.indexOf(document.activeElement as HTMLElement);
  rows[at < 0 ? 0 : at + by]?.focus();
}

function press(selector: string): void {
  const [control] = all(selector);
  control?.focus();
  control?.click();
}

const verdict = (value: string) => () => press(`#verdict [value="${value}"]`);

const KEYS: Record<string, () => void> = {
  j: () => moveAmongRows(1),
  k: () => moveAmongRows(-1),
  1: verdict("suspected"),
  2: verdict("vet-confirmed"),
  3: verdict("lab-confirmed"),
  4: verdict("rejected"),
  l: verdict("lsd"),
  f: verdict("fmd"),
  m: () => press("#verdict [name=message]"),
  n: () => press("[data-key=n]"),
  q: () => press("[data-key=q]"),
};

addEventListener("keydown", (event) => {
  const target = event.target as HTMLInputElement;
  const command = event.ctrlKey || event.metaKey;
  if (event.key === "Enter") {
    // A page is one form, so Enter must pick the button of the section that it was pressed in.
    const section = target.closest("[data-section]") ?? document.getElementById("verdict");
    if (section && (command || target.matches("input"))) {
      event.preventDefault();
      section.querySelector("button")?.click();
    }
    return;
  }
  const typing = target.matches("textarea, select, input:not([type=radio], [type=checkbox])");
  if (typing && event.key === "Escape") target.blur();
  const action = KEYS[event.key];
  if (!action || typing || command || event.altKey) return;
  event.preventDefault();
  action();
});
