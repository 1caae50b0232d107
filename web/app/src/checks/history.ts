/** The checks on this phone. One that cannot be stored is still shown, and marked. */

import { signal } from "@preact/signals";
import { screen } from "../screening/engine";
import { database, remove } from "../shell/database";
import { locate } from "../shell/place";
import { askToPersist, preferences } from "../shell/preferences";
import { newestFirst, newId, now } from "../shell/stamps";
import { type Check, isReplaceable, PARTS, type Part, photoOf, type Source } from "./check";

export const checks = signal<Check[]>([]);
/** The ids of checks whose latest change could not be stored. */
export const unsaved = signal<string[]>([]);
const unsavedPhotos = new Map<string, ArrayBuffer>();

export const findCheck = (id: string | undefined) => checks.value.find((check) => check.id === id);

/** Photos of one day say nothing of the animal on the next. */
const RESUMABLE_MS = 12 * 3_600_000;
/** A fix that comes later, as when the phone was pocketed, may be of another place. */
const FIX_MS = 120_000;

/** Read the checks again, since another tab may have changed them. */
export function loadChecks(): Promise<void> {
  return inTurn(async () => {
    const stored = (await (await database()).getAll("checks")).filter(isSaved).map(endedIfStale);
    const all = [...stored, ...checks.value.filter((check) => !isSaved(check))];
    checks.value = newestFirst(all, (check) => check.checked_at);
  });
}

const isSaved = ({ id }: Check) => !unsaved.value.includes(id);

function endedIfStale(check: Check): Check {
  const stale = Date.now() - Date.parse(check.checked_at) > RESUMABLE_MS;
  return stale && !isUnused(check) ? { ...check, step: null } : check;
}

const findJpeg = async (photo: string) =>
  unsavedPhotos.get(photo) ?? (await (await database()).get("photos", photo));

export async function jpegOf(photo: string): Promise<ArrayBuffer> {
  const jpeg = await findJpeg(photo);
  if (!jpeg) throw new Error(`photo ${photo} is not stored`);
  return jpeg;
}

/** The photos as they lie in an exported ZIP. One that is lost must not cost all the rest. */
export async function photoFiles(photos: { id: string }[]): Promise<Record<string, Uint8Array>> {
  const files: Record<string, Uint8Array> = {};
  for (const { id } of photos) {
    const jpeg = await findJpeg(id).catch(() => undefined);
    if (jpeg) files[`photos/${id}.jpg`] = new Uint8Array(jpeg);
  }
  return files;
}

export async function quickCheck(file: Blob, source: Source): Promise<Check> {
  const check = blank("quick");
  const photo = await screenPhoto(file, source, null);
  await inTurn(() => save({ ...check, photos: [photo] }));
  void notePlace(check.id, source);
  return check;
}

/** It is stored before the first photo, since opening the camera may kill the page. */
export async function startAnimalCheck(): Promise<Check> {
  await loadChecks().catch(() => undefined);
  const unused = checks.value.find(isUnused);
  const check = { ...blank("animal"), ...(unused && { id: unused.id }) };
  await inTurn(() => save(check));
  return check;
}

export const isUnused = (check: Check) =>
  check.step !== null && !check.photos.length && !Object.keys(check.symptoms).length;

/** Take a part's photo, in place of an earlier one that may be replaced. */
export async function addPhoto(id: string, part: Part, file: Blob, source: Source): Promise<void> {
  const photo = await screenPhoto(file, source, part);
  await changeCheck(id, (check) => ({
    checked_at: check.photos.length ? check.checked_at : now(),
    photos: PARTS.flatMap((step) => {
      const earlier = photoOf(check, step);
      return step === part && isReplaceable(earlier) ? photo : (earlier ?? []);
    }),
  }));
  void notePlace(id, source);
}

/** Resolves once the change is stored and shown. */
export function changeCheck(id: string, change: (check: Check) => Partial<Check>): Promise<void> {
  return inTurn(async () => {
    const shown = findCheck(id);
    if (!shown) return;
    const read = async () => (await database()).get("checks", id);
    const check = endedIfStale((isSaved(shown) && (await read().catch(() => shown))) || shown);
    await save({ ...check, ...change(check) });
  });
}

export function deleteCheck(id: string): Promise<void> {
  return inTurn(async () => {
    await remove("checks", id).catch((error) => {
      if (!unsaved.value.includes(id)) throw error;
    });
    checks.value = checks.value.filter((check) => check.id !== id);
    unsaved.value = unsaved.value.filter((other) => other !== id);
    for (const check of checks.value) if (unsaved.value.includes(check.id)) await save(check);
  });
}

let turn: Promise<unknown> = Promise.resolve();

/** One change at a time, so that each starts from the one before. */
function inTurn(work: () => Promise<void>): Promise<void> {
  const done = turn.then(work);
  turn = done.catch(() => undefined);
  return done;
}

function blank(kind: Check["kind"]): Check {
  const step = kind === "animal" ? (PARTS[0] ?? null) : null;
  const empty = { place: null, photos: [], symptoms: {}, ear_tag: "", notes: "" };
  return { id: newId(), kind, checked_at: now(), step, ...empty };
}

async function screenPhoto(file: Blob, source: Source, step: Part | null) {
  const { screening, jpeg } = await screen(file);
  const id = newId();
  unsavedPhotos.set(id, jpeg);
  return { id, step, source, ...screening };
}

/** A gallery photo was not taken here, so it gets no place. */
async function notePlace(id: string, source: Source): Promise<void> {
  if (source !== "camera" || !preferences.value.keep_place || findCheck(id)?.place) return;
  const asked = Date.now();
  const place = await locate();
  if (typeof place === "object" && Date.now() - asked < FIX_MS)
    await changeCheck(id, () => ({ place }));
}

async function save(check: Check): Promise<void> {
  const fresh = check.photos.filter(({ id }) => unsavedPhotos.has(id));
  const replaced =
    findCheck(check.id)?.photos.filter((old) => !check.photos.some(({ id }) => id === old.id)) ??
    [];
  const otherUnsaved = unsaved.value.filter((id) => id !== check.id);
  try {
    const change = (await database()).transaction(["checks", "photos"], "readwrite");
    const photos = change.objectStore("photos");
    await Promise.all([
      change.done,
      change.objectStore("checks").put(check),
      ...fresh.map(async ({ id }) => photos.put(unsavedPhotos.get(id) as ArrayBuffer, id)),
      ...replaced.map(async ({ id }) => photos.delete(id)),
    ]);
    for (const { id } of fresh) unsavedPhotos.delete(id);
    unsaved.value = otherUnsaved;
    if (fresh.length) void askToPersist();
  } catch {
    unsaved.value = [...otherUnsaved, check.id];
  }
  const others = checks.value.filter(({ id }) => id !== check.id);
  checks.value = newestFirst([check, ...others], ({ checked_at }) => checked_at);
}
