/** Translation and formatting. The advice catalogues are shared with Python. */

import { computed } from "@preact/signals";
import type englishAdvice from "#data/advice.en.json";
import type english from "../locales/en.json";
import { preferences } from "../storage/preferences";

export const LANGUAGES = {
  en: "English",
  hi: "हिन्दी",
  ur: "اردو",
  sw: "Kiswahili",
  pt: "Português",
  fr: "Français",
};
export type Language = keyof typeof LANGUAGES;
export type MessageKey = keyof typeof english;

const byLanguage = <T>(files: Record<string, T>) =>
  Object.fromEntries(
    Object.entries(files).map(([path, file]) => [
      path.slice(-"xx.json".length, -".json".length),
      file,
    ]),
  ) as Record<Language, T>;
const uiCatalogues = byLanguage(
  import.meta.glob<typeof english>("../locales/*.json", { eager: true, import: "default" }),
);
const adviceCatalogues = byLanguage(
  import.meta.glob<typeof englishAdvice>("#data/advice.*.json", { eager: true, import: "default" }),
);

export const language = computed(
  () =>
    ([preferences.value.language, ...navigator.languages]
      .map((tag) => tag.split("-")[0] ?? "")
      .find((code) => code in LANGUAGES) ?? "en") as Language,
);
export const direction = computed(() => (language.value === "ur" ? "rtl" : "ltr"));
export const advice = computed(() => adviceCatalogues[language.value]);

export function interpolate(text: string, values: Record<string, string | number>): string {
  return text.replace(/\{(\w+)\}/g, (_, name) => String(values[name] ?? ""));
}

export function t(key: MessageKey, values: Record<string, string | number> = {}): string {
  return interpolate(uiCatalogues[language.value][key], values);
}

export function formatList(items: string[]): string {
  return items.join(direction.value === "rtl" ? "، " : ", ");
}

/** A timestamp, or a date alone, in the user's language. */
export function formatDateTime(time: string): string {
  const dateOnly = !time.includes("T");
  // With a time of day and no zone, a date is read as local rather than as UTC.
  return new Date(dateOnly ? `${time}T12:00` : time).toLocaleString(
    language.value === "en" ? "en-GB" : language.value,
    { dateStyle: "medium", timeStyle: dateOnly ? undefined : "short", hourCycle: "h23" },
  );
}
