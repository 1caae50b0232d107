/**
 * What the phone stores. Every later release must open it: add a version and an upgrade step,
 * and never change the meaning of a stored field.
 */

import { type DBSchema, type IDBPDatabase, openDB } from "idb";
import type { Check } from "../checks/check";
import type { Membership, OutboxEntry } from "../reports/report";

interface Schema extends DBSchema {
  checks: { key: string; value: Check };
  /** JPEGs by photo id. Not Blobs, which Safari's private windows refuse to store. */
  photos: { key: string; value: ArrayBuffer };
  outbox: { key: string; value: OutboxEntry };
  settings: { key: "preferences" | "membership"; value: Partial<Preferences> | Membership };
}

export interface Preferences {
  language: string;
  vet_number: string;
  /** The user's consent to note where each camera photo is taken. */
  keep_place: boolean;
  /** From the last report, to start the next one. */
  farm: string;
  callback_number: string;
}

const VERSION = 1;
let cachedConnection: Promise<IDBPDatabase<Schema>> | undefined;

export async function getDatabase(): Promise<IDBPDatabase<Schema>> {
  try {
    const connection = await connect();
    connection.transaction("settings"); // iPhones close a connection in the background, unannounced.
    return connection;
  } catch {
    cachedConnection = undefined;
    return connect();
  }
}

function connect(): Promise<IDBPDatabase<Schema>> {
  cachedConnection ??= open();
  return cachedConnection;
}

/** Delete a check or a report, and those of its photos that nothing else shows. */
export async function deleteWithPhotos(store: "checks" | "outbox", id: string): Promise<void> {
  const transaction = (await getDatabase()).transaction(
    ["checks", "outbox", "photos"],
    "readwrite",
  );
  await transaction.objectStore(store).delete(id);
  const checks = await transaction.objectStore("checks").getAll();
  const reports = (await transaction.objectStore("outbox").getAll()).map((entry) => entry.report);
  const kept = new Set([...checks, ...reports].flatMap((owner) => owner.photos.map((p) => p.id)));
  const photos = transaction.objectStore("photos");
  const orphans = (await photos.getAllKeys()).filter((photo) => !kept.has(photo));
  await Promise.all([...orphans.map((photo) => photos.delete(photo)), transaction.done]);
}

async function open(): Promise<IDBPDatabase<Schema>> {
  const dropConnection = () => {
    cachedConnection = undefined;
  };
  const connection = await openDB<Schema>("herdlens", VERSION, {
    upgrade(db, oldVersion) {
      if (oldVersion < 1) {
        db.createObjectStore("checks", { keyPath: "id" });
        db.createObjectStore("photos");
        db.createObjectStore("outbox", { keyPath: "report.id" });
        db.createObjectStore("settings");
      }
    },
    blocking() {
      connection.close(); // A later release wants to upgrade it.
      dropConnection();
    },
    terminated: dropConnection,
  });
  return connection;
}
