/** The history as CSV, with a row for each check. */

import { type Check, isIncomplete, outcome, SYMPTOMS } from "./check";

const COLUMNS = [
  ...["checked_at", "ear_tag", "kind", "result", "incomplete", ...SYMPTOMS],
  ...["latitude", "longitude", "notes", "photos", "model"],
];

export function toCsv(checks: Check[]): string {
  const rows = checks.map((check) => [
    ...[check.checked_at, check.ear_tag, check.kind, outcome(check)],
    isIncomplete(check) ? "yes" : "no",
    ...SYMPTOMS.map((symptom) => check.symptoms[symptom]),
    ...[check.place?.latitude, check.place?.longitude, check.notes],
    check.photos.map(({ id }) => `photos/${id}.jpg`).join(" "),
    check.photos[0]?.model,
  ]);
  // The byte order mark tells Excel that this is UTF-8.
  return `\ufeff${[COLUMNS, ...rows].map((row) => `${row.map(cell).join(",")}\r\n`).join("")}`;
}

// Python has the same guard, and both are tested on formula-cases.json. Full-width signs count.
const FORMULA_START = /^(?:[\s\p{Cc}]*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r\n])/u;
const NUMBER = /^-\d+(\.\d+)?$/;

/** An apostrophe keeps a spreadsheet from running a user's text as a formula. */
export function cell(value: string | number | undefined): string {
  if (typeof value !== "string") return String(value ?? "");
  const isFormula = FORMULA_START.test(value) && !NUMBER.test(value);
  return `"${(isFormula ? `'${value}` : value).replaceAll('"', '""')}"`;
}
