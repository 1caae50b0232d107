/**
 * What the phone stores. Every later release must open it: add a version and an upgrade step,
 * and never change the meaning of a stored field.
 */

import { type DBSchema, type IDBPDatabase, openDB } from "idb";
import type { Check } from "../checks/check";
import type { Membership, OutboxEntry, Report } from "../reports/report";
import type { ModelInput } from "../screening/model-outputs";

interface Schema extends DBSchema {
  checks: { key: string; value: Check };
  /** JPEGs by photo id. Not Blobs, which Safari's private windows refuse to store. */
  photos: { key: string; value: ArrayBuffer };
  /** By photo id, what the model was given, for as long as the photo is pending. */
  inputs: { key: string; value: ModelInput };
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

const VERSION = 2;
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
    ["checks", "outbox", "photos", "inputs"],
    "readwrite",
  );
  await transaction.objectStore(store).delete(id);
  const checks = await transaction.objectStore("checks").getAll();
  const reports = (await transaction.objectStore("outbox").getAll()).map((entry) => entry.report);
  const deleteOrphans = async (name: "photos" | "inputs", owners: (Check | Report)[]) => {
    const kept = new Set(owners.flatMap((owner) => owner.photos.map((photo) => photo.id)));
    const items = transaction.objectStore(name);
    const orphans = (await items.getAllKeys()).filter((photo) => !kept.has(photo));
    await Promise.all(orphans.map((photo) => items.delete(photo)));
  };
  await Promise.all([
    deleteOrphans("photos", [...checks, ...reports]),
    deleteOrphans("inputs", checks),
    transaction.done,
  ]);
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
      if (oldVersion < 2) db.createObjectStore("inputs");
    },
    blocking() {
      connection.close(); // A later release wants to upgrade it.
      dropConnection();
    },
    terminated: dropConnection,
  });
  return connection;
}
