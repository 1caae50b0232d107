/** The outbox as the page sees it, and when to try sending. */

import { computed, signal } from "@preact/signals";
import { type Check, isIncomplete, outcome } from "../checks/check";
import { jpegOf, photoFiles } from "../checks/history";
import { release } from "../screening/engine";
import { saveArchive } from "../shell/archive";
import { database, remove } from "../shell/database";
import { language } from "../shell/language";
import { askToPersist } from "../shell/preferences";
import { newestFirst, newId, now } from "../shell/stamps";
import { amend, type Contact, deliverAll, SYNC_TAG, storedMembership } from "./delivery";
import { type Failure, failed, Hub } from "./hub";
import { type Details, type Entry, isDelivered, type Membership, type Report } from "./report";

const FIRST_RETRY_MS = 5_000;
const POLL_MS = 5 * 60_000;

export const outbox = signal<Entry[]>([]);
export const undelivered = computed(() => outbox.value.filter((entry) => !isDelivered(entry)));
export const membership = signal<Membership | undefined>(undefined);
export const contact = signal<Contact | "sending">("not_joined");

export const app = new URL(".", location.href);
let retryMs = FIRST_RETRY_MS;
let timer: ReturnType<typeof setTimeout> | undefined;
let sendAgain = false;

export async function loadOutbox(): Promise<void> {
  const entries = await (await database()).getAll("outbox");
  outbox.value = newestFirst(entries, (entry) => entry.queued_at);
  membership.value = await storedMembership();
}

export function keepSending(): void {
  addEventListener("online", () => {
    retryMs = FIRST_RETRY_MS; // A signal that has just come back may not last.
    void send();
  });
  document.addEventListener("visibilitychange", () => document.hidden || send());
  navigator.serviceWorker?.addEventListener(
    "message",
    ({ data }) => data.delivered && loadOutbox(),
  );
  void send();
}

/** Try now. Try again soon while anything is waiting, and now and then for verdicts. */
export async function send(): Promise<void> {
  if (!membership.value) return;
  sendAgain = contact.value === "sending";
  if (sendAgain) return;
  clearTimeout(timer);
  contact.value = "sending";
  contact.value = await noteModel()
    .then(() => deliverAll(app, loadOutbox))
    .catch(() => "unreachable" as const);
  const retry = ["unreachable", "absent"].includes(contact.value) && undelivered.value.length > 0;
  timer = setTimeout(send, sendAgain ? 0 : retry ? retryMs : POLL_MS);
  if (retry) sendInBackground(); // Browsers give up on it after a few tries.
  retryMs = retry ? Math.min(retryMs * 2, POLL_MS) : FIRST_RETRY_MS;
}

/** Exactly what would be sent, for the user to look at first. */
export async function compose(check: Check, details: Details): Promise<Report> {
  const photos = await Promise.all(
    check.photos.map(async ({ evidence: _, ...photo }) => ({
      ...photo,
      bytes: (await jpegOf(photo.id)).byteLength,
    })),
  );
  const { kind, symptoms } = check;
  const findings = { kind, result: outcome(check), incomplete: isIncomplete(check), symptoms };
  return { id: newId(), version: 1, ...findings, ...details, photos, language: language.value };
}

/** Rejects if the report and its photos cannot all be stored. */
export async function queue(report: Report, check: Check): Promise<void> {
  const jpegs = await Promise.all(
    report.photos.map(async ({ id }) => [await jpegOf(id), id] as const),
  );
  const entry = { report, check_id: check.id, queued_at: now(), receipt: null, refusals: {} };
  const change = (await database()).transaction(["outbox", "photos"], "readwrite", {
    durability: "strict",
  });
  const photos = change.objectStore("photos");
  await Promise.all([
    change.done,
    change.objectStore("outbox").put(entry),
    ...jpegs.map(async ([jpeg, id]) => (await photos.getKey(id)) ?? photos.put(jpeg, id)),
  ]);
  await loadOutbox();
  void askToPersist();
  sendWhenPossible();
}

export async function retryRefused(id: string): Promise<void> {
  await amend(id, () => ({ refusals: {} }));
  await loadOutbox();
  sendWhenPossible();
}

export async function deleteReport(id: string): Promise<void> {
  await remove("outbox", id);
  await loadOutbox();
}

export async function exportOutbox(): Promise<void> {
  const reports = undelivered.value.map((entry) => entry.report);
  saveArchive("herdlens-outbox", { reports }, await photoFiles(reports.flatMap((r) => r.photos)));
}

export async function join(invitation: string): Promise<Failure | undefined> {
  const model = release.value?.model.id ?? "";
  const answer = await new Hub(app, { ...membership.value, model }).join(invitation);
  if (failed(answer)) return answer;
  await storeMembership({ token: answer.token, team: answer.team, model });
  sendWhenPossible();
}

function sendWhenPossible(): void {
  void send();
  sendInBackground();
}

function sendInBackground(): void {
  type Syncing = ServiceWorkerRegistration & { sync?: { register(tag: string): Promise<void> } };
  // Where the browser cannot send in the background, reports go while the app is open.
  navigator.serviceWorker?.ready
    .then((registration: Syncing) => registration.sync?.register(SYNC_TAG))
    .catch(() => undefined);
}

async function noteModel(): Promise<void> {
  const [member, model] = [membership.value, release.value?.model.id];
  if (member && model && member.model !== model) await storeMembership({ ...member, model });
}

async function storeMembership(member: Membership): Promise<void> {
  await (await database()).put("settings", member, "membership");
  membership.value = member;
}
