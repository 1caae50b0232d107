/** The page's outbox state, and the schedule for syncing it. */

import { computed, signal } from "@preact/signals";
import { type Check, isIncomplete, outcome } from "../checks/check";
import { loadJpeg, photoZipEntries } from "../checks/check-store";
import { downloadZip } from "../platform/download";
import { language } from "../platform/i18n";
import { newestFirst, now } from "../platform/timestamps";
import { randomUuid } from "../platform/uuid";
import { release } from "../screening/worker-client";
import { deleteWithPhotos, getDatabase } from "../storage/database";
import { requestPersistentStorage } from "../storage/preferences";
import { HubClient, type HubFailure, isFailure } from "./hub-client";
import {
  SYNC_TAG,
  type SyncStatus,
  storedMembership,
  syncOutbox,
  updateEntry,
} from "./outbox-sync";
import {
  isDelivered,
  type Membership,
  type OutboxEntry,
  type Report,
  type ReportDetails,
} from "./report";

const FIRST_RETRY_MS = 5_000;
const POLL_MS = 5 * 60_000;

export const outbox = signal<OutboxEntry[]>([]);
export const undelivered = computed(() => outbox.value.filter((entry) => !isDelivered(entry)));
export const membership = signal<Membership | undefined>(undefined);
export const syncStatus = signal<SyncStatus | "sending">("not_joined");

export const appUrl = new URL(".", location.href);
let retryMs = FIRST_RETRY_MS;
let timer: ReturnType<typeof setTimeout> | undefined;
let syncRequestedAgain = false;

export async function loadOutbox(): Promise<void> {
  const entries = await (await getDatabase()).getAll("outbox");
  outbox.value = newestFirst(entries, (entry) => entry.queued_at);
  membership.value = await storedMembership();
}

export function startAutoSync(): void {
  addEventListener("online", () => {
    retryMs = FIRST_RETRY_MS; // Reset the backoff, since the connection may be brief.
    void syncNow();
  });
  document.addEventListener("visibilitychange", () => document.hidden || syncNow());
  navigator.serviceWorker?.addEventListener(
    "message",
    ({ data }) => data.delivered && loadOutbox(),
  );
  void syncNow();
}

/** Sync now, then retry with backoff while uploads are pending, or else poll for verdicts. */
export async function syncNow(): Promise<void> {
  if (!membership.value) return;
  syncRequestedAgain = syncStatus.value === "sending";
  if (syncRequestedAgain) return;
  clearTimeout(timer);
  syncStatus.value = "sending";
  syncStatus.value = await updateMembershipModel()
    .then(() => syncOutbox(appUrl, loadOutbox))
    .catch(() => "unreachable" as const);
  const retry =
    ["unreachable", "absent"].includes(syncStatus.value) && undelivered.value.length > 0;
  timer = setTimeout(syncNow, syncRequestedAgain ? 0 : retry ? retryMs : POLL_MS);
  if (retry) registerBackgroundSync(); // Browsers drop a background sync after a few tries.
  retryMs = retry ? Math.min(retryMs * 2, POLL_MS) : FIRST_RETRY_MS;
}

/** Exactly what would be sent, for the user to look at first. */
export async function buildReport(check: Check, details: ReportDetails): Promise<Report> {
  const photos = await Promise.all(
    check.photos.map(async ({ evidence: _, pending: _p, first_finding: _f, ...photo }) => ({
      ...photo,
      bytes: (await loadJpeg(photo.id)).byteLength,
    })),
  );
  const { kind, symptoms } = check;
  const findings = { kind, result: outcome(check), incomplete: isIncomplete(check), symptoms };
  return {
    id: randomUuid(),
    version: 1,
    ...findings,
    ...details,
    photos,
    language: language.value,
  };
}

/** Rejects if the report and its photos cannot all be stored. */
export async function enqueueReport(report: Report, check: Check): Promise<void> {
  const jpegs = await Promise.all(
    report.photos.map(async ({ id }) => [await loadJpeg(id), id] as const),
  );
  const entry = { report, check_id: check.id, queued_at: now(), receipt: null, refusals: {} };
  const transaction = (await getDatabase()).transaction(["outbox", "photos"], "readwrite", {
    durability: "strict",
  });
  const photos = transaction.objectStore("photos");
  await Promise.all([
    transaction.done,
    transaction.objectStore("outbox").put(entry),
    ...jpegs.map(async ([jpeg, id]) => (await photos.getKey(id)) ?? photos.put(jpeg, id)),
  ]);
  await loadOutbox();
  void requestPersistentStorage();
  requestSync();
}

export async function retryRefused(id: string): Promise<void> {
  await updateEntry(id, () => ({ refusals: {} }));
  await loadOutbox();
  requestSync();
}

export async function deleteReport(id: string): Promise<void> {
  await deleteWithPhotos("outbox", id);
  await loadOutbox();
}

export async function exportOutbox(): Promise<void> {
  const reports = undelivered.value.map((entry) => entry.report);
  downloadZip(
    "herdlens-outbox",
    { reports },
    await photoZipEntries(reports.flatMap((r) => r.photos)),
  );
}

export async function joinTeam(invitation: string): Promise<HubFailure | undefined> {
  const model = release.value?.model.id ?? "";
  const answer = await new HubClient(appUrl, { ...membership.value, model }).join(invitation);
  if (isFailure(answer)) return answer;
  await storeMembership({ token: answer.token, team: answer.team, model });
  requestSync();
}

function requestSync(): void {
  void syncNow();
  registerBackgroundSync();
}

function registerBackgroundSync(): void {
  type SyncRegistration = ServiceWorkerRegistration & {
    sync?: { register(tag: string): Promise<void> };
  };
  // Where the browser cannot send in the background, reports go while the app is open.
  navigator.serviceWorker?.ready
    .then((registration: SyncRegistration) => registration.sync?.register(SYNC_TAG))
    .catch(() => undefined);
}

async function updateMembershipModel(): Promise<void> {
  const [member, model] = [membership.value, release.value?.model.id];
  if (member && model && member.model !== model) await storeMembership({ ...member, model });
}

async function storeMembership(member: Membership): Promise<void> {
  await (await getDatabase()).put("settings", member, "membership");
  membership.value = member;
}
