import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { normalisePhoneNumber, smsUrl, telUrl } from "./phone-number";
import { now } from "./timestamps";
import { randomUuid } from "./uuid";

test.for([
  ["+1 (202) 555-0100", "+12025550100"],
  ["+44 (0)20 7946 0000", "+442079460000"],
  ["\u202a+1 202\u2011555\u20110100\u202c", "+12025550100"], // As an address book copies it.
  ["۱۹۶۲", "1962"],
  ["१९६२", "1962"],
  ["*21*1962#", null],
  ["1962, 1963", null],
  ["the vet", null],
] as const)("the number %s", ([typed, number]) => {
  expect(normalisePhoneNumber(typed)).toBe(number);
});

test("a link holds one number and one text, whatever is typed", () => {
  fc.assert(
    fc.property(fc.string(), fc.string({ unit: "binary" }), (number, text) => {
      expect(telUrl(number)).toMatch(/^tel:\+?\d*$/);
      const [, body = ""] = smsUrl(number, text).match(/^sms:\+?\d*\?&body=([^&#?]*)$/) ?? [];
      expect(decodeURIComponent(body)).toBe(text);
    }),
  );
  expect(smsUrl("1962", "cut \ud83d")).toContain("cut%20");
});

test("ids are UUIDs, and differ", () => {
  const ids = Array.from({ length: 200 }, randomUuid);
  expect(new Set(ids).size).toBe(200);
  for (const id of ids)
    expect(id).toMatch(/^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/);
});

test.for([
  ["Asia/Kolkata", "2027-01-02T03:30:00.000+05:30"],
  ["America/Sao_Paulo", "2027-01-01T19:00:00.000-03:00"],
] as const)("a time keeps its local date in %s", ([zone, stamp]) => {
  vi.stubEnv("TZ", zone);
  vi.setSystemTime("2027-01-01T22:00:00Z");
  expect(now()).toBe(stamp);
});
