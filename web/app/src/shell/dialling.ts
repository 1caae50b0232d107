/** Phone numbers as people type them, and links that cannot be made to do anything else. */

/** The first digit of the Arabic, Urdu and Devanagari keyboards. */
const ZEROS = [0x660, 0x6f0, 0x966];

/** Digits, with a plus at most in front; or null if this is not a phone number. */
export function dialable(typed: string): string | null {
  const number = [...typed.normalize("NFKC")]
    .map((character) => {
      const digit = ZEROS.map((zero) => character.charCodeAt(0) - zero).find(
        (d) => d >= 0 && d < 10,
      );
      return digit ?? character;
    })
    .join("")
    .replace(/^([^(]*\+[^(]*)\(0\)/, "$1") // As in +44 (0)20, where the 0 is not dialled.
    .replace(/[\s().\p{Pd}\p{Cf}]/gu, "");
  return /^\+?\d{3,15}$/.test(number) ? number : null;
}

export const callLink = (number: string) => `tel:${dialable(number) ?? ""}`;

/** Android reads the text after `?body=` and iOS after `&body=`; both accept this form. */
export function smsLink(number: string, text: string): string {
  const wellFormed = new TextDecoder().decode(new TextEncoder().encode(text));
  return `sms:${dialable(number) ?? ""}?&body=${encodeURIComponent(wellFormed)}`;
}
