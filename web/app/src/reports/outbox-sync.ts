/** Uploads the outbox and fetches verdicts. The page and the service worker both run it. */

import { getDatabase } from "../storage/database";
import type { Receipt } from "./api.generated";
import { HubClient, type HubFailure, isFailure } from "./hub-client";
import { type Membership, type OutboxEntry, photosToSend } from "./report";

export const SYNC_TAG = "outbox";
/** After this many failures in a row, the network is taken to be down and the sync ends. */
const MAX_CONSECUTIVE_FAILURES = 3;
/** Uploads that have failed go last, or a few that always fail would hold back the rest. */
const failedUploadIds = new Set<string>();

/** How a sync ended. After `done`, nothing is left that could be sent. */
export type SyncStatus = "done" | "not_joined" | "unreachable" | "absent" | "revoked";

export async function storedMembership(): Promise<Membership | undefined> {
  return (await (await getDatabase()).get("settings", "membership")) as Membership | undefined;
}

/** Send every report's text, then each photo by itself, then fetch the vet's verdicts. */
export function syncOutbox(appUrl: URL, onChange: () => Promise<void>): Promise<SyncStatus> {
  const pass = () => syncPass(appUrl, onChange, true);
  // Two syncs at once would be harmless, but would spend the user's data twice.
  return navigator.locks ? navigator.locks.request("herdlens-outbox", pass) : pass();
}

/** Change an entry, unless it has been deleted meanwhile. */
export async function updateEntry(
  id: string,
  change: (entry: OutboxEntry) => Partial<OutboxEntry>,
): Promise<void> {
  const { store, done } = (await getDatabase()).transaction("outbox", "readwrite");
  const entry = await store.get(id);
  await Promise.all([entry && store.put({ ...entry, ...change(entry) }), done]);
}

async function syncPass(
  appUrl: URL,
  onChange: () => Promise<void>,
  first: boolean,
): Promise<SyncStatus> {
  const member = await storedMembership();
  if (!member) return "not_joined";
  const hub = new HubClient(appUrl, member);
  let status: SyncStatus = "done";
  let failures = 0;
  for await (const { report, item, send } of failedUploadsLast(pendingUploads(hub))) {
    const answer = await send();
    if (!isFailure(answer)) {
      await updateEntry(report, () => ({ receipt: answer }));
    } else if (answer.failure === "refused") {
      await updateEntry(report, ({ refusals }) => ({
        refusals: { ...refusals, [item]: answer.reason },
      }));
    } else {
      status = answer.failure;
      if (status !== "unreachable") return status;
      failedUploadIds.add(item);
      if (++failures === MAX_CONSECUTIVE_FAILURES) break;
      continue;
    }
    failures = 0;
    failedUploadIds.delete(item);
    await onChange();
  }

  const response = await hub.receipts();
  if (isFailure(response)) return response.failure === "refused" ? "unreachable" : response.failure;
  const entries = await (await getDatabase()).getAll("outbox");
  let lost = false;
  for (const { report, receipt: known } of entries) {
    // A receipt for text that this phone has not delivered may be for other content.
    if (!known) continue;
    // A hub that was restored from a backup may no longer have the report.
    const receipt = response.receipts.find(({ id }) => id === report.id) ?? null;
    lost ||= !receipt;
    if (JSON.stringify(receipt) !== JSON.stringify(known)) {
      await updateEntry(report.id, () => ({ receipt }));
    }
  }
  await onChange();
  const waiting = entries.some((e) => e.receipt && photosToSend(e).some((p) => !(p in e.refusals)));
  return first && (lost || (waiting && status === "done"))
    ? syncPass(appUrl, onChange, false)
    : status;
}

async function* failedUploadsLast(all: AsyncGenerator<Upload>): AsyncGenerator<Upload> {
  const deferred: Upload[] = [];
  for await (const upload of all) {
    if (failedUploadIds.has(upload.item)) deferred.push(upload);
    else yield upload;
  }
  // The one tried longest ago goes first.
  const order = [...failedUploadIds];
  for (const upload of deferred.sort((a, b) => order.indexOf(a.item) - order.indexOf(b.item))) {
    failedUploadIds.delete(upload.item);
    if (await (await getDatabase()).getKey("outbox", upload.report)) yield upload;
  }
}

interface Upload {
  report: string;
  /** The id of the report, or of one of its photos. */
  item: string;
  send: () => Promise<Receipt | HubFailure>;
}

/**
 * What is waiting, oldest first, and any text before any photo. The outbox is read again after
 * each upload, as the user may have added or deleted a report meanwhile.
 */
async function* pendingUploads(hub: HubClient): AsyncGenerator<Upload> {
  const stored = await getDatabase();
  const attempted = new Set<string>();
  const isNew = (entry: OutboxEntry, item: string) =>
    !(item in entry.refusals || attempted.has(`${entry.report.id}/${item}`));
  for (;;) {
    const entries = (await stored.getAll("outbox")).sort(
      (a, b) => Date.parse(a.queued_at) - Date.parse(b.queued_at),
    );
    const texts = entries.flatMap((entry) =>
      entry.receipt ? [] : { entry, item: entry.report.id },
    );
    const photos = entries
      .filter((entry) => entry.receipt)
      .flatMap((entry) => photosToSend(entry).map((item) => ({ entry, item })));
    const next = [...texts, ...photos].find(({ entry, item }) => isNew(entry, item));
    if (!next) return;
    const { entry, item } = next;
    const report = entry.report.id;
    attempted.add(`${report}/${item}`);
    if (item === report) {
      yield { report, item, send: () => hub.sendText(entry.report) };
    } else {
      const jpeg = await stored.get("photos", item);
      if (jpeg) yield { report, item, send: () => hub.sendPhoto(report, item, jpeg) };
    }
  }
}
