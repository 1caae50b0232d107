/** The code in an invitation, typed alone or pasted as a link. Null for another hub's link. */
export function invitationCode(typed: string, appUrl: URL): string | null {
  const [, address, code] = typed.match(/(https?:\/\/[^\s#]+)#\/join\/([\w-]+)/i) ?? [];
  if (!address || !code) return typed.trim();
  try {
    return new URL(".", address).href === appUrl.href ? code : null;
  } catch {
    return null;
  }
}
