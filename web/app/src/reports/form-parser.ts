/** From the report form's text to a report's fields. */

import type { Answer, Check } from "../checks/check";
import { normalisePhoneNumber } from "../platform/phone-number";
import { byDisease } from "../screening/findings";
import type { ReportDetails } from "./report";

/** The phone cannot know when or where a gallery photo was taken. */
export const hasGalleryPhoto = (check: Check) => check.photos.some((p) => p.source === "gallery");

/** The details, or the catalogue key of what is wrong with them. */
export function parseReportDetails(
  field: (name: string) => string,
  check: Check,
  place: ReportDetails["place"],
): ReportDetails | "problem.number" | "problem.counts" {
  const text = (name: string) => field(name) || null;
  const count = (name: string) => (field(name) ? Number(field(name)) : null);
  const vaccine = (disease: string) => {
    const status = field(`${disease}_vaccine`) as Answer;
    return { status, date: status === "yes" ? text(`${disease}_vaccine_date`) : null };
  };

  const callback = field("callback_number") && normalisePhoneNumber(field("callback_number"));
  if (callback === null) return "problem.number";
  const herd = { total: count("total"), sick: count("sick"), dead: count("dead") };
  const most = Math.max(herd.sick ?? 0, herd.dead ?? 0);
  if (herd.total !== null && most > herd.total) return "problem.counts";
  const asked = hasGalleryPhoto(check);
  return {
    observed_at: asked ? field("date") : check.checked_at,
    time_source: asked ? "reporter" : "check",
    place,
    farm: text("farm"),
    callback_number: callback || null,
    ear_tag: text("ear_tag"),
    species: text("species") as ReportDetails["species"],
    breed: text("breed"),
    age_months:
      field("years") || field("months")
        ? Number(field("years")) * 12 + Number(field("months"))
        : null,
    vaccination: byDisease(vaccine),
    herd,
    notes: text("notes"),
  };
}
