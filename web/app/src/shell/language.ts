/** The catalogues: advice, shared with Python, and the app's own words. */

import { computed } from "@preact/signals";
import type englishAdvice from "#data/advice.en.json";
import type english from "../locales/en.json";
import { preferences } from "./preferences";

export const LANGUAGES = {
  en: "English",
  hi: "हिन्दी",
  ur: "اردو",
  sw: "Kiswahili",
  pt: "Português",
  fr: "Français",
};
export type Language = keyof typeof LANGUAGES;
export type Key = keyof typeof english;

const byLanguage = <T>(files: Record<string, T>) =>
  Object.fromEntries(
    Object.entries(files).map(([path, file]) => [
      path.slice(-"xx.json".length, -".json".length),
      file,
    ]),
  ) as Record<Language, T>;
const appWords = byLanguage(
  import.meta.glob<typeof english>("../locales/*.json", { eager: true, import: "default" }),
);
const adviceWords = byLanguage(
  import.meta.glob<typeof englishAdvice>("#data/advice.*.json", { eager: true, import: "default" }),
);

export const language = computed(
  () =>
    ([preferences.value.language, ...navigator.languages]
      .map((tag) => tag.split("-")[0] ?? "")
      .find((code) => code in LANGUAGES) ?? "en") as Language,
);
export const direction = computed(() => (language.value === "ur" ? "rtl" : "ltr"));
export const advice = computed(() => adviceWords[language.value]);

export function fill(text: string, values: Record<string, string | number>): string {
  return text.replace(/\{(\w+)\}/g, (_, name) => String(values[name] ?? ""));
}

export function t(key: Key, values: Record<string, string | number> = {}): string {
  return fill(appWords[language.value][key], values);
}

export function list(items: string[]): string {
  return items.join(direction.value === "rtl" ? "، " : ", ");
}

/** A moment, or a bare date, in the user's language. */
export function when(time: string): string {
  const bare = !time.includes("T");
  // With a time of day and no zone, a date is read as local rather than as UTC.
  return new Date(bare ? `${time}T12:00` : time).toLocaleString(
    language.value === "en" ? "en-GB" : language.value,
    { dateStyle: "medium", timeStyle: bare ? undefined : "short", hourCycle: "h23" },
  );
}
