/** The titles, advice and summary of a check, in the user's language. */

import { advice, formatDateTime, formatList, interpolate, t } from "../platform/i18n";
import { DISEASES, isDisease, isFlagged } from "../screening/findings";
import { coveredDiseases, type Screening } from "../screening/model-outputs";
import { release } from "../screening/worker-client";
import {
  type Check,
  isIncomplete,
  isPart,
  isPending,
  type Outcome,
  outcome,
  outcomeOfPhoto,
  outcomes,
  type Photo,
  reportedSymptoms,
  showsWrongPart,
  uncheckedSteps,
} from "./check";

const lookUp = (catalogue: Record<string, string>, key: string | null) => catalogue[key ?? ""];

export const title = (result: Outcome) => advice.value.titles[result];

export const photoTitle = (photo: Photo) =>
  showsWrongPart(photo) ? t("animal.wrong_part") : title(photo.finding);

export const remedy = (photo: Screening) => lookUp(advice.value.remedies, photo.reason) ?? "";

/** What to do after one photo. It names only the diseases that the model looked for. */
function adviceOnPhoto(photo: Screening): string[] {
  const { advice: lines, parts } = advice.value;
  const values = {
    diseases: diseaseNames([photo]),
    part: lookUp(parts, photo.body_part ?? "unknown") ?? photo.body_part ?? "",
    remedy: remedy(photo),
  };
  const own = namedCondition(photo).flatMap((c) => (c.advice ? `${c.title}: ${c.advice}` : []));
  return [...lines[photo.finding].map((line) => interpolate(line, values)), ...own];
}

export function adviceOnCheck(check: Check): string[] {
  if (check.kind === "quick") return check.photos.flatMap(adviceOnPhoto);
  const worst = outcome(check);
  if (worst === "call-vet" || worst === "incomplete" || worst === "no-signs") {
    const diseases = diseaseNames(check.photos);
    return advice.value.animal_advice[worst].map((line) => interpolate(line, { diseases }));
  }
  // Photos may show several diseases, and each has advice of its own.
  const decisive = outcomes(check).filter((o) => o === worst || isDisease(o));
  const photos = decisive.flatMap((o) => check.photos.filter((p) => outcomeOfPhoto(p) === o));
  return [...new Set(photos.flatMap(adviceOnPhoto))];
}

/** The most important action for a disease, shown directly under the title. */
export const urgentAction = (result: Outcome) => (isDisease(result) ? [t("result.act_now")] : []);

/** The lines under the result's title: other findings, symptoms, and what was left out. */
export function resultDetails(check: Check): string[] {
  const [worst, ...lesser] = outcomes(check);
  const flags = lesser.filter(isFlagged);
  const symptoms = reportedSymptoms(check).map((symptom) => t(`step.${symptom}`));
  const gaps = uncheckedSteps(check).map((step) => t(`step.${step}`));
  const lines = flags.map(title);
  if (symptoms.length) lines.push(t("result.symptoms", { list: formatList(symptoms) }));
  if (worst === "retake") lines.push(...check.photos.map(remedy));
  if (worst === "other-condition") lines.push(...check.photos.flatMap(conditionName));
  if (worst !== "incomplete" && isIncomplete(check)) lines.push(title("incomplete"));
  if (gaps.length && (worst === "no-signs" || isIncomplete(check))) {
    lines.push(t("result.not_checked", { list: formatList(gaps) }));
  }
  if (isPending(check)) lines.push(t("result.pending"));
  return lines;
}

/** For a text message or the share sheet. It never holds the place. */
export function summaryText(check: Check): string {
  return [
    `herdlens: ${title(outcome(check))}`,
    ...resultDetails(check),
    check.ear_tag && `${t("field.ear_tag")}: ${check.ear_tag}`,
    formatDateTime(check.checked_at),
    t("result.not_diagnosis"),
  ]
    .filter(Boolean)
    .join("\n");
}

export const partName = (photo: Photo) => {
  const part = photo.step ?? photo.body_part;
  return isPart(part) ? t(`step.${part}`) : t("result.photo");
};

/** A class that the model's maker added. A check from an earlier model keeps only its name. */
function namedCondition({ finding, reason }: Screening): { title: string; advice?: string }[] {
  if (finding !== "other-condition" || !reason) return [];
  const label = release.value?.model.classes.find(({ name }) => name === reason);
  return [{ title: label?.title ?? reason, advice: label?.advice ?? undefined }];
}

const conditionName = (photo: Photo) => namedCondition(photo).map(({ title }) => title);

function diseaseNames(photos: Screening[]): string {
  const checked = DISEASES.filter((d) => photos.every((p) => coveredDiseases(p).includes(d)));
  const { diseases, disease_separator } = advice.value;
  return checked.map((disease) => diseases[disease]).join(disease_separator) || diseases.none;
}
