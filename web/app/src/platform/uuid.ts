/** A version 4 UUID. `crypto.randomUUID` is missing over plain HTTP. */
export function randomUuid(): string {
  const random = crypto.getRandomValues(new Uint8Array(36));
  return "xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx".replace(/[xy]/g, (mark, at: number) => {
    const digit = (random[at] ?? 0) & 15;
    return (mark === "y" ? (digit & 3) | 8 : digit).toString(16);
  });
}
