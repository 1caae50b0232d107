/** A check of one animal, and its one combined result. The rules are in a shared data file. */

import rules from "#data/animal-check.json";
import { type Finding, FLAGGED, isFlagged } from "../screening/findings";
import type { Screening } from "../screening/model-outputs";

export type Part = "skin" | "mouth" | "foot";
export type Symptom = "fever" | "drooling" | "lameness" | "milk_drop" | "others_sick";
export type Answer = "yes" | "no" | "unknown";
export type Outcome = Finding | "call-vet" | "incomplete";
export type Source = "camera" | "gallery";

export const PARTS = rules.parts as Part[];
export const SYMPTOMS = rules.symptoms as Symptom[];
export const STEPS = [...PARTS, ...SYMPTOMS];

export interface Place {
  latitude: number;
  longitude: number;
  accuracy_m: number;
}

export interface Photo extends Screening {
  id: string;
  /** The part that was asked for. Null in a quick check. */
  step: Part | null;
  source: Source;
  /** What was shown while the photo was pending, if the full model then found otherwise. */
  first_finding?: Finding;
}

export interface Check {
  id: string;
  kind: "quick" | "animal";
  checked_at: string;
  /** Where a camera photo was taken, if the user had agreed to note that. */
  place: Place | null;
  photos: Photo[];
  symptoms: Partial<Record<Symptom, Answer>>;
  /** The step that an animal check has reached. Null once it is finished. */
  step: Part | Symptom | null;
  ear_tag: string;
  notes: string;
  /** Whether a second look changed a finding, and the user has not opened the check since. */
  unseen_change?: boolean;
}

export const isPart = (step: string | null): step is Part => PARTS.includes(step as Part);

export const photoOf = (check: Check, part: Part) => check.photos.find((p) => p.step === part);

/** Whether a `no-signs` photo shows another part than the step asked for, and so clears nothing. */
export function showsWrongPart({ finding, step, body_part }: Photo): boolean {
  return finding === "no-signs" && step !== null && isPart(body_part) && body_part !== step;
}

export function outcomeOfPhoto(photo: Photo | undefined): Outcome {
  if (!photo || showsWrongPart(photo)) return "incomplete";
  return rules.outcome_of_finding[photo.finding] as Outcome;
}

/** Whether a new photo may replace this one. One with signs, or a high risk of them, must stay. */
export function isReplaceable(photo: Photo | undefined): boolean {
  if (photo?.finding !== "unsure") return outcomeOfPhoto(photo) === "incomplete";
  if (photo.pending) return false;
  const risk = FLAGGED.reduce((sum, finding) => sum + (photo.probabilities[finding] ?? 0), 0);
  return risk < rules.doubt_that_stays;
}

export const isPending = (check: Check) => check.photos.some((photo) => photo.pending);

/** The change that the full model's answer makes, unless the photo has been settled or replaced. */
export function withSecondLook(check: Check, id: string, screening: Screening): Partial<Check> {
  const earlier = check.photos.find((photo) => photo.id === id && photo.pending);
  if (!earlier) return {};
  const changed = screening.finding !== earlier.finding;
  const { pending: _, ...settled } = { ...earlier, ...screening };
  const photo = changed ? { ...settled, first_finding: earlier.finding } : settled;
  const photos = check.photos.map((other) => (other === earlier ? photo : other));
  return changed ? { photos, unseen_change: true } : { photos };
}

/** Whether a report was made before a second look changed one of its photos' findings. */
export function isOutdated(report: { photos: Pick<Photo, "id" | "finding">[] }, check: Check) {
  return report.photos.some((sent) =>
    check.photos.some(({ id, finding }) => id === sent.id && finding !== sent.finding),
  );
}

/** Everything that the check's photos and answers point to, the most serious first. */
export function outcomes(check: Check): Outcome[] {
  if (check.kind === "quick") return check.photos.map((photo) => photo.finding);
  const found = [
    ...PARTS.map((part) => outcomeOfPhoto(photoOf(check, part))),
    ...SYMPTOMS.map((symptom) => rules.outcome_of_answer[check.symptoms[symptom] ?? "unknown"]),
  ];
  return (rules.most_serious_first as Outcome[]).filter((outcome) => found.includes(outcome));
}

export const outcome = (check: Check): Outcome => outcomes(check)[0] ?? "incomplete";

export function mostSeriousFirst(checks: Check[]): Check[] {
  const ranks: string[] = [...rules.most_serious_first, "retake", "not-cattle"];
  return [...checks].sort((a, b) => ranks.indexOf(outcome(a)) - ranks.indexOf(outcome(b)));
}

export const isIncomplete = (check: Check) => outcomes(check).includes("incomplete");

export const reportedSymptoms = (check: Check) =>
  SYMPTOMS.filter((symptom) => check.symptoms[symptom] === "yes");

export const needsVet = (result: Outcome) =>
  isFlagged(result) || result === "call-vet" || result === "unsure";

/** The parts and symptoms that the check says nothing about. */
export function uncheckedSteps(check: Check): (Part | Symptom)[] {
  if (check.kind === "quick") return PARTS.filter((part) => part !== check.photos[0]?.body_part);
  return STEPS.filter((step) =>
    isPart(step)
      ? outcomeOfPhoto(photoOf(check, step)) === "incomplete"
      : (check.symptoms[step] ?? "unknown") === "unknown",
  );
}
