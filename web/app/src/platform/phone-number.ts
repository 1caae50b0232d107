/** Normalises typed phone numbers, and builds `tel:` and `sms:` URLs safely. */

/** The code points of zero in Arabic, Urdu and Devanagari digits. */
const ZEROS = [0x660, 0x6f0, 0x966];

/** Digits, with a plus at most in front; or null if this is not a phone number. */
export function normalisePhoneNumber(typed: string): string | null {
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

export const telUrl = (number: string) => `tel:${normalisePhoneNumber(number) ?? ""}`;

/** Android reads the text after `?body=` and iOS after `&body=`; both accept this form. */
export function smsUrl(number: string, text: string): string {
  const wellFormed = new TextDecoder().decode(new TextEncoder().encode(text));
  return `sms:${normalisePhoneNumber(number) ?? ""}?&body=${encodeURIComponent(wellFormed)}`;
}
