/** A report to a vet, as docs/hub-protocol.md defines it, and its place in the outbox. */

import type { Answer, Check, Outcome, Photo, Place, Symptom } from "../checks/check";
import type { Disease } from "../screening/findings";

/** What the user adds to a check. Anything left blank is null. */
export interface ReportDetails {
  observed_at: string;
  time_source: "check" | "reporter";
  place: (Place & { source: "check" | "reporter" }) | null;
  farm: string | null;
  callback_number: string | null;
  ear_tag: string | null;
  species: "cattle" | "buffalo" | "other" | null;
  breed: string | null;
  age_months: number | null;
  vaccination: Record<Disease, { status: Answer; date: string | null }>;
  herd: Record<"total" | "sick" | "dead", number | null>;
  notes: string | null;
}

/** It never changes once it is in the outbox, so that sending it again is harmless. */
export interface Report extends ReportDetails {
  id: string;
  version: 1;
  kind: Check["kind"];
  result: Outcome;
  incomplete: boolean;
  symptoms: Partial<Record<Symptom, Answer>>;
  photos: (Omit<Photo, "evidence"> & { bytes: number })[];
  language: string;
}

export const VERDICTS = ["suspected", "vet-confirmed", "lab-confirmed", "rejected"] as const;

/** The hub's confirmation that it has stored a report. */
export interface Receipt {
  id: string;
  missing_photos: string[];
  verdict: { status: string; disease: string | null; message: string } | null;
}

export interface OutboxEntry {
  report: Report;
  check_id: string;
  queued_at: string;
  receipt: Receipt | null;
  /** The hub's reasons for what it would not take, by the id of the report or of a photo. */
  refusals: Record<string, string>;
}

export interface Membership {
  token: string;
  team: string;
  /** For the hub's list of phones. */
  model: string;
}

export function deliveryState({ receipt }: OutboxEntry): "not_sent" | "received" | "reviewed" {
  return receipt?.verdict ? "reviewed" : receipt ? "received" : "not_sent";
}

export function photosToSend({ report, receipt }: OutboxEntry): string[] {
  const all = report.photos.map(({ id }) => id);
  return receipt ? all.filter((id) => receipt.missing_photos.includes(id)) : all;
}

export const isDelivered = (entry: OutboxEntry) =>
  entry.receipt !== null && !photosToSend(entry).length;
