/** The checks on this phone. One that cannot be stored is still shown, and marked. */

import { signal } from "@preact/signals";
import { getLocation } from "../platform/geolocation";
import { newestFirst, now } from "../platform/timestamps";
import { randomUuid } from "../platform/uuid";
import { callWorker } from "../screening/worker-client";
import type { ScreenedPhoto } from "../screening/worker-messages";
import { deleteWithPhotos, getDatabase } from "../storage/database";
import { preferences, requestPersistentStorage } from "../storage/preferences";
import { type Check, isReplaceable, PARTS, type Part, photoOf, type Source } from "./check";

export const checks = signal<Check[]>([]);
/** The ids of checks whose latest change could not be stored. */
export const unsavedCheckIds = signal<string[]>([]);
const unsavedPhotos = new Map<string, Omit<ScreenedPhoto, "screening">>();

export const findCheck = (id: string | undefined) => checks.value.find((check) => check.id === id);

/** An older check cannot be resumed, since the animal may have changed after its photos. */
const RESUME_WINDOW_MS = 12 * 3_600_000;
/** A location that arrives later is dropped, because the phone may have moved since the photo. */
const MAX_LOCATION_DELAY_MS = 120_000;

/** Read the checks again, since another tab may have changed them. */
export function loadChecks(): Promise<void> {
  return serialise(async () => {
    const stored = (await (await getDatabase()).getAll("checks"))
      .filter(isSaved)
      .map(finishIfStale);
    const all = [...stored, ...checks.value.filter((check) => !isSaved(check))];
    checks.value = newestFirst(all, (check) => check.checked_at);
  });
}

const isSaved = ({ id }: Check) => !unsavedCheckIds.value.includes(id);

function finishIfStale(check: Check): Check {
  const stale = Date.now() - Date.parse(check.checked_at) > RESUME_WINDOW_MS;
  return stale && !isEmptyDraft(check) ? { ...check, step: null } : check;
}

const findJpeg = async (photo: string) =>
  unsavedPhotos.get(photo)?.jpeg ?? (await (await getDatabase()).get("photos", photo));

export const findInput = async (photo: string) =>
  unsavedPhotos.get(photo)?.input ?? (await (await getDatabase()).get("inputs", photo));

export async function loadJpeg(photo: string): Promise<ArrayBuffer> {
  const jpeg = await findJpeg(photo);
  if (!jpeg) throw new Error(`photo ${photo} is not stored`);
  return jpeg;
}

/** JPEGs by their path in an exported ZIP. A missing photo is skipped, so the rest are exported. */
export async function photoZipEntries(
  photos: { id: string }[],
): Promise<Record<string, Uint8Array>> {
  const files: Record<string, Uint8Array> = {};
  for (const { id } of photos) {
    const jpeg = await findJpeg(id).catch(() => undefined);
    if (jpeg) files[`photos/${id}.jpg`] = new Uint8Array(jpeg);
  }
  return files;
}

export async function quickCheck(file: Blob, source: Source): Promise<Check> {
  const check = newCheck("quick");
  const photo = await screenPhoto(file, source, null);
  await serialise(() => save({ ...check, photos: [photo] }));
  void recordLocation(check.id, source);
  return check;
}

/** It is stored before the first photo, since opening the camera may kill the page. */
export async function startAnimalCheck(): Promise<Check> {
  await loadChecks().catch(() => undefined);
  const unused = checks.value.find(isEmptyDraft);
  const check = { ...newCheck("animal"), ...(unused && { id: unused.id }) };
  await serialise(() => save(check));
  return check;
}

export const isEmptyDraft = (check: Check) =>
  check.step !== null && !check.photos.length && !Object.keys(check.symptoms).length;

/** Take a part's photo, in place of an earlier one that may be replaced. */
export async function addPhoto(id: string, part: Part, file: Blob, source: Source): Promise<void> {
  const photo = await screenPhoto(file, source, part);
  await updateCheck(id, (check) => ({
    checked_at: check.photos.length ? check.checked_at : now(),
    photos: PARTS.flatMap((step) => {
      const earlier = photoOf(check, step);
      return step === part && isReplaceable(earlier) ? photo : (earlier ?? []);
    }),
  }));
  void recordLocation(id, source);
}

/** Resolves once the change is stored and shown. */
export function updateCheck(id: string, change: (check: Check) => Partial<Check>): Promise<void> {
  return serialise(async () => {
    const shown = findCheck(id);
    if (!shown) return;
    const read = async () => (await getDatabase()).get("checks", id);
    const check = finishIfStale((isSaved(shown) && (await read().catch(() => shown))) || shown);
    await save({ ...check, ...change(check) });
  });
}

export function deleteCheck(id: string): Promise<void> {
  return serialise(async () => {
    await deleteWithPhotos("checks", id).catch((error) => {
      if (!unsavedCheckIds.value.includes(id)) throw error;
    });
    checks.value = checks.value.filter((check) => check.id !== id);
    unsavedCheckIds.value = unsavedCheckIds.value.filter((other) => other !== id);
    for (const check of checks.value)
      if (unsavedCheckIds.value.includes(check.id)) await save(check);
  });
}

let pendingWrite: Promise<unknown> = Promise.resolve();

/** Run writes one at a time, so that none overwrites another's change. */
function serialise(work: () => Promise<void>): Promise<void> {
  const done = pendingWrite.then(work);
  pendingWrite = done.catch(() => undefined);
  return done;
}

function newCheck(kind: Check["kind"]): Check {
  const step = kind === "animal" ? (PARTS[0] ?? null) : null;
  const empty = { place: null, photos: [], symptoms: {}, ear_tag: "", notes: "" };
  return { id: randomUuid(), kind, checked_at: now(), step, ...empty };
}

async function screenPhoto(file: Blob, source: Source, step: Part | null) {
  const { screening, ...pictures } = await callWorker("screenPhoto", file);
  const id = randomUuid();
  unsavedPhotos.set(id, pictures);
  return { id, step, source, ...screening };
}

/** A gallery photo was not taken here, so it gets no place. */
async function recordLocation(id: string, source: Source): Promise<void> {
  if (source !== "camera" || !preferences.value.keep_place || findCheck(id)?.place) return;
  const asked = Date.now();
  const place = await getLocation();
  if (typeof place === "object" && Date.now() - asked < MAX_LOCATION_DELAY_MS)
    await updateCheck(id, () => ({ place }));
}

async function save(check: Check): Promise<void> {
  const newPhotos = check.photos.filter(({ id }) => unsavedPhotos.has(id));
  const replaced =
    findCheck(check.id)?.photos.filter((old) => !check.photos.some(({ id }) => id === old.id)) ??
    [];
  const settled = check.photos.filter((photo) => !photo.pending);
  const otherUnsaved = unsavedCheckIds.value.filter((id) => id !== check.id);
  try {
    const transaction = (await getDatabase()).transaction(
      ["checks", "photos", "inputs"],
      "readwrite",
    );
    const [photos, inputs] = [transaction.objectStore("photos"), transaction.objectStore("inputs")];
    await Promise.all([
      transaction.done,
      transaction.objectStore("checks").put(check),
      ...newPhotos.map(async ({ id }) => {
        const { jpeg, input } = unsavedPhotos.get(id) as ScreenedPhoto;
        await Promise.all([photos.put(jpeg, id), input && inputs.put(input, id)]);
      }),
      ...[...replaced, ...settled].map(async ({ id }) => inputs.delete(id)),
      ...replaced.map(async ({ id }) => photos.delete(id)),
    ]);
    for (const { id } of newPhotos) unsavedPhotos.delete(id);
    unsavedCheckIds.value = otherUnsaved;
    if (newPhotos.length) void requestPersistentStorage();
  } catch {
    unsavedCheckIds.value = [...otherUnsaved, check.id];
  }
  const others = checks.value.filter(({ id }) => id !== check.id);
  checks.value = newestFirst([check, ...others], ({ checked_at }) => checked_at);
}
