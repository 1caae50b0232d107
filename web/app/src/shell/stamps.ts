/** Ids and times for what the phone stores. */

/** A version 4 UUID. `crypto.randomUUID` is missing over plain HTTP. */
export function newId(): string {
  const random = crypto.getRandomValues(new Uint8Array(36));
  return "xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx".replace(/[xy]/g, (mark, at: number) => {
    const digit = (random[at] ?? 0) & 15;
    return (mark === "y" ? (digit & 3) | 8 : digit).toString(16);
  });
}

/** ISO 8601 with the phone's offset, so that the local date survives. */
export function now(): string {
  const moment = new Date();
  const ahead = -moment.getTimezoneOffset();
  const local = new Date(moment.getTime() + ahead * 60_000).toISOString().slice(0, -1);
  const offset = new Date(Math.abs(ahead) * 60_000).toISOString().slice(11, 16);
  return `${local}${ahead < 0 ? "-" : "+"}${offset}`;
}

export const today = () => now().slice(0, 10);

export function newestFirst<T>(items: T[], time: (item: T) => string): T[] {
  return [...items].sort((a, b) => Date.parse(time(b)) - Date.parse(time(a)));
}
