/**
 * What the phone stores. Every later release must open it: add a version and an upgrade step,
 * and never change the meaning of a stored field.
 */

import { type DBSchema, type IDBPDatabase, openDB } from "idb";
import type { Check } from "../checks/check";
import type { Entry, Membership } from "../reports/report";

interface Schema extends DBSchema {
  checks: { key: string; value: Check };
  /** JPEGs by photo id. Not Blobs, which Safari's private windows refuse to store. */
  photos: { key: string; value: ArrayBuffer };
  outbox: { key: string; value: Entry };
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
let opened: Promise<IDBPDatabase<Schema>> | undefined;

export async function database(): Promise<IDBPDatabase<Schema>> {
  try {
    const connection = await connect();
    connection.transaction("settings"); // iPhones close a connection in the background, unannounced.
    return connection;
  } catch {
    opened = undefined;
    return connect();
  }
}

function connect(): Promise<IDBPDatabase<Schema>> {
  opened ??= open();
  return opened;
}

/** Delete a check or a report, and those of its photos that nothing else shows. */
export async function remove(store: "checks" | "outbox", id: string): Promise<void> {
  const change = (await database()).transaction(["checks", "outbox", "photos"], "readwrite");
  await change.objectStore(store).delete(id);
  const checks = await change.objectStore("checks").getAll();
  const reports = (await change.objectStore("outbox").getAll()).map((entry) => entry.report);
  const kept = new Set([...checks, ...reports].flatMap((owner) => owner.photos.map((p) => p.id)));
  const photos = change.objectStore("photos");
  const orphans = (await photos.getAllKeys()).filter((photo) => !kept.has(photo));
  await Promise.all([...orphans.map((photo) => photos.delete(photo)), change.done]);
}

async function open(): Promise<IDBPDatabase<Schema>> {
  const forget = () => {
    opened = undefined;
  };
  const connection = await openDB<Schema>("herdlens", VERSION, {
    upgrade(fresh, from) {
      if (from < 1) {
        fresh.createObjectStore("checks", { keyPath: "id" });
        fresh.createObjectStore("photos");
        fresh.createObjectStore("outbox", { keyPath: "report.id" });
        fresh.createObjectStore("settings");
      }
    },
    blocking() {
      connection.close(); // A later release wants to upgrade it.
      forget();
    },
    terminated: forget,
  });
  return connection;
}
