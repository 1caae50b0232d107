/** The guided check: a photo of each part, then the questions. Each step is stored as it ends. */

import {
  ArrowLeft,
  ArrowRight,
  Droplets,
  Footprints,
  MilkOff,
  Thermometer,
  TrendingUp,
} from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import {
  type Answer,
  type Check,
  isPart,
  isReplaceable,
  outcomeOfPhoto,
  type Part,
  type Photo,
  photoOf,
  STEPS,
  type Symptom,
  showsWrongPart,
} from "../checks/check";
import { addPhoto, unsavedCheckIds, updateCheck } from "../checks/check-store";
import { photoTitle, remedy, title, urgentAction } from "../checks/result-text";
import { t } from "../platform/i18n";
import { Button, Notice } from "../ui/controls";
import { FramingGuide } from "../ui/FramingGuide";
import { OutcomeBanner } from "../ui/OutcomeBanner";
import { PhotoButtons } from "../ui/PhotoCapture";
import { ChangeNotice } from "../ui/SecondLook";
import { Heatmap } from "../ui/StoredPhoto";

const ICONS = {
  fever: Thermometer,
  drooling: Droplets,
  lameness: Footprints,
  milk_drop: MilkOff,
  others_sick: TrendingUp,
};
const ANSWERS: Answer[] = ["yes", "no", "unknown"];
/** A double tap must not answer a question that has not been read. */
const TAP_GUARD_MS = 450;

export function AnimalCheck({ check, step }: { check: Check; step: Part | Symptom }) {
  const index = STEPS.indexOf(step);
  const move = (by: number, change: Partial<Check> = {}) =>
    updateCheck(check.id, () => ({ ...change, step: STEPS[index + by] ?? null }));
  const [settled, setSettled] = useState<string>();
  useEffect(() => {
    const timer = setTimeout(() => setSettled(step), TAP_GUARD_MS);
    return () => clearTimeout(timer);
  }, [step]);
  return (
    <div class={settled === step ? "stack fill" : "stack fill settling"} data-step={step}>
      <div class="steps">
        <p>
          {t("animal.step", { step: index + 1, steps: STEPS.length })} · {t(`step.${step}`)}
        </p>
        <div aria-hidden="true">
          {STEPS.map((name, at) => (
            <span key={name} class={at <= index ? "reached" : undefined} />
          ))}
        </div>
      </div>
      {unsavedCheckIds.value.includes(check.id) && <Notice warning>{t("problem.storage")}</Notice>}
      {isPart(step) ? (
        <PhotoStep check={check} part={step} next={() => move(1)} />
      ) : (
        <Question
          symptom={step}
          given={check.symptoms[step]}
          onAnswer={(answer) => move(1, { symptoms: { ...check.symptoms, [step]: answer } })}
        />
      )}
      <ChangeNotice check={check} />
      <div class="pair">
        {index > 0 && (
          <Button variant="quiet" icon={ArrowLeft} onClick={() => move(-1)}>
            {t("action.back")}
          </Button>
        )}
        {isPart(step) && !photoOf(check, step) ? (
          <Button variant="quiet" icon={ArrowRight} onClick={() => move(1)}>
            {t("action.skip")}
          </Button>
        ) : (
          <Button variant="quiet" onClick={() => move(STEPS.length)}>
            {t("action.finish")}
          </Button>
        )}
      </div>
    </div>
  );
}

function PhotoStep({ check, part, next }: { check: Check; part: Part; next: () => unknown }) {
  const photo = photoOf(check, part);
  const result = outcomeOfPhoto(photo);
  const open = isReplaceable(photo);
  const doubt = photo?.pending ? t("result.pending") : title("call-vet");
  const action = result === "unsure" ? [doubt] : urgentAction(result);
  return (
    <>
      {photo ? (
        <>
          <OutcomeBanner
            outcome={showsWrongPart(photo) ? "incomplete" : photo.finding}
            title={photoTitle(photo)}
            lines={open ? [retakeHint(photo, part)] : action}
          />
          <Heatmap photo={photo} />
        </>
      ) : (
        <>
          <h1>{t(`guide.${part}`)}</h1>
          <p>{t(`guide.${part}_hint`)}</p>
          <FramingGuide part={part} />
        </>
      )}
      {open && <PhotoButtons onPhoto={(file, source) => addPhoto(check.id, part, file, source)} />}
      {photo && (
        <Button variant={open ? "plain" : "primary"} icon={ArrowRight} onClick={next}>
          {t("action.next")}
        </Button>
      )}
    </>
  );
}

const retakeHint = (photo: Photo, part: Part) => remedy(photo) || t(`guide.${part}_hint`);

function Question(props: {
  symptom: Symptom;
  given?: Answer;
  onAnswer: (answer: Answer) => unknown;
}) {
  const Icon = ICONS[props.symptom];
  return (
    <>
      <div class="question">
        <Icon />
        <h1>{t(`ask.${props.symptom}`)}</h1>
      </div>
      {ANSWERS.map((answer) => (
        <Button
          key={answer}
          variant={answer === props.given ? "primary" : "plain"}
          onClick={() => props.onAnswer(answer)}
        >
          {t(`answer.${answer}`)}
        </Button>
      ))}
    </>
  );
}
