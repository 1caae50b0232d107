/** One pass over the outbox. The page and the service worker both run it. */

import { database } from "../shell/database";
import { type Failure, failed, Hub } from "./hub";
import { type Entry, type Membership, photosToSend, type Receipt } from "./report";

export const SYNC_TAG = "outbox";
/** After this many failures in a row, the signal is gone and the pass ends. */
const PATIENCE = 3;
/** Uploads that have failed go last, or a few that always fail would hold back the rest. */
const failing = new Set<string>();

/** How the pass went. After `done`, nothing is left that could be sent. */
export type Contact = "done" | "not_joined" | "unreachable" | "absent" | "revoked";

export async function storedMembership(): Promise<Membership | undefined> {
  return (await (await database()).get("settings", "membership")) as Membership | undefined;
}

/** Send every report's text, then each photo by itself, then fetch the vet's verdicts. */
export function deliverAll(app: URL, onChange: () => Promise<void>): Promise<Contact> {
  const pass = () => deliver(app, onChange, true);
  // Two passes at once would be harmless, but would spend the user's data twice.
  return navigator.locks ? navigator.locks.request("herdlens-outbox", pass) : pass();
}

/** Change an entry, unless it has been deleted meanwhile. */
export async function amend(id: string, change: (entry: Entry) => Partial<Entry>): Promise<void> {
  const { store, done } = (await database()).transaction("outbox", "readwrite");
  const entry = await store.get(id);
  await Promise.all([entry && store.put({ ...entry, ...change(entry) }), done]);
}

async function deliver(app: URL, onChange: () => Promise<void>, first: boolean): Promise<Contact> {
  const member = await storedMembership();
  if (!member) return "not_joined";
  const hub = new Hub(app, member);
  let contact: Contact = "done";
  let failures = 0;
  for await (const { report, item, send } of failingLast(uploads(hub))) {
    const answer = await send();
    if (!failed(answer)) {
      await amend(report, () => ({ receipt: answer }));
    } else if (answer.failure === "refused") {
      await amend(report, ({ refusals }) => ({ refusals: { ...refusals, [item]: answer.reason } }));
    } else {
      contact = answer.failure;
      if (contact !== "unreachable") return contact;
      failing.add(item);
      if (++failures === PATIENCE) break;
      continue;
    }
    failures = 0;
    failing.delete(item);
    await onChange();
  }

  const news = await hub.receipts();
  if (failed(news)) return news.failure === "refused" ? "unreachable" : news.failure;
  const entries = await (await database()).getAll("outbox");
  let lost = false;
  for (const { report, receipt: known } of entries) {
    // A receipt for text that this phone has not delivered may be for other content.
    if (!known) continue;
    // A hub that was restored from a backup may no longer have the report.
    const receipt = news.receipts.find(({ id }) => id === report.id) ?? null;
    lost ||= !receipt;
    if (JSON.stringify(receipt) !== JSON.stringify(known)) {
      await amend(report.id, () => ({ receipt }));
    }
  }
  await onChange();
  const waiting = entries.some((e) => e.receipt && photosToSend(e).some((p) => !(p in e.refusals)));
  return first && (lost || (waiting && contact === "done"))
    ? deliver(app, onChange, false)
    : contact;
}

async function* failingLast(all: AsyncGenerator<Upload>): AsyncGenerator<Upload> {
  const held: Upload[] = [];
  for await (const upload of all) {
    if (failing.has(upload.item)) held.push(upload);
    else yield upload;
  }
  // The one tried longest ago goes first.
  const order = [...failing];
  for (const upload of held.sort((a, b) => order.indexOf(a.item) - order.indexOf(b.item))) {
    failing.delete(upload.item);
    if (await (await database()).getKey("outbox", upload.report)) yield upload;
  }
}

interface Upload {
  report: string;
  /** The id of the report, or of one of its photos. */
  item: string;
  send: () => Promise<Receipt | Failure>;
}

/**
 * What is waiting, oldest first, and any text before any photo. The outbox is read again after
 * each upload, as the user may have added or deleted a report meanwhile.
 */
async function* uploads(hub: Hub): AsyncGenerator<Upload> {
  const stored = await database();
  const offered = new Set<string>();
  const isNew = (entry: Entry, item: string) =>
    !(item in entry.refusals || offered.has(`${entry.report.id}/${item}`));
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
    offered.add(`${report}/${item}`);
    if (item === report) {
      yield { report, item, send: () => hub.sendText(entry.report) };
    } else {
      const jpeg = await stored.get("photos", item);
      if (jpeg) yield { report, item, send: () => hub.sendPhoto(report, item, jpeg) };
    }
  }
}
