/** Times as the phone stores them. */

/** ISO 8601 with the phone's offset, so that the local date survives. */
export function now(): string {
  const date = new Date();
  const offsetMinutes = -date.getTimezoneOffset();
  const local = new Date(date.getTime() + offsetMinutes * 60_000).toISOString().slice(0, -1);
  const offset = new Date(Math.abs(offsetMinutes) * 60_000).toISOString().slice(11, 16);
  return `${local}${offsetMinutes < 0 ? "-" : "+"}${offset}`;
}

export const today = () => now().slice(0, 10);

export function newestFirst<T>(items: T[], time: (item: T) => string): T[] {
  return [...items].sort((a, b) => Date.parse(time(b)) - Date.parse(time(a)));
}
