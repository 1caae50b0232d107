import fc from "fast-check";
import { expect, test } from "vitest";
import rules from "#data/animal-check.json";
import type { Finding } from "../screening/findings";
import {
  type Answer,
  type Check,
  isIncomplete,
  isOutdated,
  needsVet,
  outcome,
  PARTS,
  type Photo,
  SYMPTOMS,
  uncheckedSteps,
  withSecondLook,
} from "./check";
import { guarded, plain } from "./formula-cases.json";
import { cell } from "./spreadsheet";

/** Null is a skipped step. */
function animal(findings: (Finding | null)[], answers: Answer[]): Check {
  const photos = PARTS.flatMap((step, at) =>
    findings[at] ? [{ step, body_part: step, finding: findings[at] } as Photo] : [],
  );
  const symptoms = Object.fromEntries(answers.map((answer, at) => [SYMPTOMS[at], answer]));
  return { kind: "animal", photos, symptoms } as Check;
}

// Mostly clear, so that checks with a single flaw come up often.
const mostly = <T>(usual: T, ...others: T[]) =>
  fc.oneof({ weight: 3, arbitrary: fc.constant(usual) }, fc.constantFrom(...others));
const FINDINGS = Object.keys(rules.outcome_of_finding) as Finding[];
const findings = fc.array(mostly<Finding | null>("no-signs", null, ...FINDINGS), {
  minLength: 3,
  maxLength: 3,
});
const answers = fc.array(mostly<Answer>("no", "yes", "unknown"), { minLength: 5, maxLength: 5 });

test("only three clear photos and five noes give no-signs", () => {
  fc.assert(
    fc.property(findings, answers, (seen, said) => {
      const clear = seen.every((f) => f === "no-signs") && said.every((a) => a === "no");
      expect(outcome(animal(seen, said)) === "no-signs").toBe(clear);
    }),
  );
});

test("a disease in any photo decides, whatever the answers", () => {
  fc.assert(
    fc.property(findings, answers, (seen, said) => {
      const diseases = seen.filter((finding) => finding === "lsd" || finding === "fmd");
      if (diseases.length) expect(diseases).toContain(outcome(animal(seen, said)));
    }),
  );
});

test("any symptom calls for a vet, and never lowers the urgency", () => {
  const rank = (check: Check) => rules.most_serious_first.indexOf(outcome(check));
  fc.assert(
    fc.property(findings, answers, fc.nat(4), (seen, said, which) => {
      const worse = animal(seen, said.with(which, "yes"));
      expect(["lsd", "fmd", "call-vet"]).toContain(outcome(worse));
      expect(needsVet(outcome(worse))).toBe(true);
      expect(rank(worse)).toBeLessThanOrEqual(rank(animal(seen, said)));
    }),
  );
});

test("a skipped, retake or not-cattle step makes the check incomplete, and is named", () => {
  const gap = fc.constantFrom<Finding | null>(null, "retake", "not-cattle");
  fc.assert(
    fc.property(findings, answers, fc.nat(2), gap, (seen, said, which, finding) => {
      const check = animal(seen.with(which, finding), said);
      expect(isIncomplete(check)).toBe(true);
      expect(uncheckedSteps(check)).toContain(PARTS[which]);
    }),
  );
});

test("a user's text is one cell, and never a formula", () => {
  const awkward = fc.string({ unit: fc.constantFrom(...'=+-@\t\r\n ",a') });
  fc.assert(
    fc.property(awkward, (text) => {
      expect(cell(text)).toMatch(/^"([^"]|"")*"$/);
      const read = cell(text).slice(1, -1).replaceAll('""', '"');
      expect(read).not.toMatch(/^\s*[=+\-@]/);
      expect(read.replace(/^'/, "")).toBe(text);
    }),
  );
  expect(cell(-1.5)).toBe("-1.5");
});

test("the formula guard agrees with Python's", () => {
  const read = (text: string) => cell(text).slice(1, -1).replaceAll('""', '"');
  expect(guarded.map(read)).toEqual(guarded.map((text) => `'${text}`));
  expect(plain.map(read)).toEqual(plain);
});

test("a second look settles only its own pending photo, and only once", () => {
  fc.assert(
    fc.property(fc.constantFrom(...FINDINGS), (finding) => {
      const pending = { id: "a", step: "skin", finding: "unsure", pending: true } as Photo;
      const other = { ...pending, id: "b" };
      const before = { kind: "animal", photos: [pending, other] } as Check;
      const after = { ...before, ...withSecondLook(before, "a", { finding } as Photo) };
      const changed = finding !== "unsure";
      expect(after.photos).toEqual([
        { id: "a", step: "skin", finding, first_finding: changed ? "unsure" : undefined },
        other,
      ]);
      expect([Boolean(after.unseen_change), isOutdated(before, after)]).toEqual([changed, changed]);
      expect(withSecondLook(after, "a", { finding: "no-signs" } as Photo)).toEqual({});
    }),
  );
});
