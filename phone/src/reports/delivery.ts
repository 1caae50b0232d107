/** One pass over the outbox. The page and the service worker both run it. */

import { database } from "../shell/database";
import { type Failure, failed, Hub } from "./hub";
import { type Entry, type Membership, photosToSend, type Receipt } from "./report";

export const SYNC_TAG = "outbox";
/** After this many failures in a row, the signal is gone and the pass ends. */
const PATIENCE = 3;

/** How the pass went. After `done`, nothing is left that could be sent. */
export type Contact = "done" | "not_joined" | "unreachable" | "absent" | "revoked";

export async function storedMembership(): Promise<Membership | undefined> {
  return (await (await database()).get("settings", "membership")) as Membership | undefined;
}

/** Send every report's text, then each photo by itself, then fetch the vet's verdicts. */
export function deliverAll(app: URL, onChange: () => Promise<void>): Promise<Contact> {
  const pass = () => deliver(app, onChange);
  // Two passes at once would be harmless, but would spend the user's data twice.
  return navigator.locks ? navigator.locks.request("herdlens-outbox", pass) : pass();
}

/** Change an entry, unless it has been deleted meanwhile. */
export async function amend(id: string, change: (entry: Entry) => Partial<Entry>): Promise<void> {
  const { store, done } = (await database()).transaction("outbox", "readwrite");
  const entry = await store.get(id);
  await Promise.all([entry && store.put({ ...entry, ...change(entry) }), done]);
}

async function deliver(app: URL, onChange: () => Promise<void>): Promise<Contact> {
  const member = await storedMembership();
  if (!member) return "not_joined";
  const hub = new Hub(app, member);
  let contact: Contact = "done";
  let failures = 0;
  // One upload that keeps failing must not hold back the others.
  for await (const { report, item, send } of uploads(hub)) {
    const answer = await send();
    if (!failed(answer)) {
      await amend(report, () => ({ receipt: answer }));
    } else if (answer.failure === "refused") {
      await amend(report, ({ refusals }) => ({ refusals: { ...refusals, [item]: answer.reason } }));
    } else {
      contact = answer.failure;
      if (contact !== "unreachable" || ++failures === PATIENCE) return contact;
      continue;
    }
    failures = 0;
    await onChange();
  }

  const news = await hub.receipts();
  if (failed(news)) return news.failure === "refused" ? "unreachable" : news.failure;
  const entries = await (await database()).getAll("outbox");
  for (const { report, receipt: known } of entries) {
    // A receipt for text that this phone has not delivered may be for other content.
    const receipt = known && news.receipts.find(({ id }) => id === report.id);
    if (receipt && JSON.stringify(receipt) !== JSON.stringify(known)) {
      await amend(report.id, () => ({ receipt }));
    }
  }
  await onChange();
  return contact;
}

interface Upload {
  report: string;
  /** The id of the report, or of one of its photos. */
  item: string;
  send: () => Promise<Receipt | Failure>;
}

/** What is waiting, oldest first. Each entry is read late, in case the user has deleted it. */
async function* uploads(hub: Hub): AsyncGenerator<Upload> {
  const stored = await database();
  const ids = (await stored.getAll("outbox"))
    .sort((a, b) => Date.parse(a.queued_at) - Date.parse(b.queued_at))
    .map((entry) => entry.report.id);
  for (const report of ids) {
    const entry = await stored.get("outbox", report);
    if (entry && !entry.receipt && !(report in entry.refusals)) {
      yield { report, item: report, send: () => hub.sendText(entry.report) };
    }
  }
  for (const report of ids) {
    const entry = await stored.get("outbox", report);
    if (!entry?.receipt) continue;
    for (const item of photosToSend(entry).filter((photo) => !(photo in entry.refusals))) {
      const jpeg = (await stored.getKey("outbox", report)) && (await stored.get("photos", item));
      if (jpeg) yield { report, item, send: () => hub.sendPhoto(report, item, jpeg) };
    }
  }
}
