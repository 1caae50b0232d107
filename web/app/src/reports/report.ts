/** A report to a vet, as docs/hub/protocol.md defines it, and its place in the outbox. */

import type { Receipt, SentReport, Verdict } from "./api.generated";

/** Fields that the hub's API defines, and that the phone always fills in. */
type Filled<Name extends keyof SentReport> = Required<Pick<SentReport, Name>>;

/** What the user adds to a check. Anything left blank is null. */
export type ReportDetails = Filled<
  | "observed_at"
  | "time_source"
  | "place"
  | "farm"
  | "callback_number"
  | "ear_tag"
  | "species"
  | "breed"
  | "age_months"
  | "vaccination"
  | "herd"
  | "notes"
>;

/** It never changes once it is in the outbox, so that sending it again is harmless. */
export type Report = SentReport &
  ReportDetails &
  Filled<"incomplete" | "symptoms" | "photos" | "language">;

export const VERDICTS = [
  "suspected",
  "vet-confirmed",
  "lab-confirmed",
  "rejected",
] as const satisfies Verdict["status"][];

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
