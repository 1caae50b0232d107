/** The diseases and findings, from the table that Python and the hub share. */

import table from "#data/findings.json";

export type Disease = keyof typeof table.diseases;
/** A photo that cannot be read is refused on the phone, so `error` is never stored. */
export type Finding = Disease | Exclude<keyof typeof table.other_findings, "error">;

const inGroup = (group: string) =>
  Object.entries(table.other_findings).flatMap(([finding, its]) =>
    its === group ? [finding as Finding] : [],
  );

export const DISEASES = Object.keys(table.diseases) as Disease[];
export const FLAGGED = [...DISEASES, ...inGroup("flagged")];
export const CLEARING = inGroup("clearing");

export const isDisease = (code: string | null): code is Disease =>
  DISEASES.includes(code as Disease);

export const isFlagged = (code: string) => FLAGGED.includes(code as Finding);

export const byDisease = <T>(value: (disease: Disease) => T) =>
  Object.fromEntries(DISEASES.map((disease) => [disease, value(disease)])) as Record<Disease, T>;
