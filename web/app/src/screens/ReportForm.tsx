/** A report to a vet: the details, then a look at all that will be sent. */

import { ArrowLeft, ArrowRight, MapPin, Send } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Check } from "../checks/check";
import { changeCheck } from "../checks/history";
import { hasGalleryPhoto, readDetails } from "../reports/details";
import { compose, membership, queue } from "../reports/outbox";
import type { Details, Report } from "../reports/report";
import { DISEASES, type Disease } from "../screening/findings";
import { type Key, t } from "../shell/language";
import { locate } from "../shell/place";
import { prefer, preferences } from "../shell/preferences";
import { go } from "../shell/route";
import { today } from "../shell/stamps";
import { Button, Field, Labelled, Notice, submitted, Tick } from "../ui/controls";
import { ReportContents } from "../ui/ReportContents";

/** After this long, the phone is unlikely to be where the animal was checked. */
const STILL_THERE_MS = 30 * 60_000;
const EARLIEST_DATE = "2000-01-01";

export function ReportForm({ check }: { check: Check }) {
  const [place, setPlace] = useState<Details["place"]>(null);
  const [report, setReport] = useState<Report>();
  const [problem, setProblem] = useState<Key>();
  const show = (next?: Report) => {
    setProblem(undefined);
    setReport(next);
    scrollTo(0, 0);
  };
  const review = submitted((field) => {
    const details = readDetails(field, check, place);
    if (typeof details === "string") setProblem(details);
    else compose(check, details).then(show, () => setProblem("problem.failed"));
  });
  return (
    <>
      {report && <Review report={report} check={check} onBack={() => show()} />}
      <form class="stack" hidden={Boolean(report)} onSubmit={review}>
        <h1>{t("report.title")}</h1>
        <Notice>{t("report.not_legal")}</Notice>
        {hasGalleryPhoto(check) && (
          <Field
            label={t("report.ask_date")}
            name="date"
            type="date"
            min={EARLIEST_DATE}
            max={today()}
            required
          />
        )}
        <Field label={t("field.farm")} name="farm" defaultValue={preferences.value.farm} />
        <PlaceConsent check={check} place={place} onChange={setPlace} />
        <Field
          label={t("field.callback")}
          name="callback_number"
          type="tel"
          dir="ltr"
          defaultValue={preferences.value.callback_number}
        />
        <Field label={t("field.ear_tag")} name="ear_tag" defaultValue={check.ear_tag} />
        <Labelled label={t("field.notes")}>
          <textarea name="notes" dir="auto" maxLength={2000} defaultValue={check.notes} />
        </Labelled>
        <AnimalAndHerd />
        {problem && <Notice warning>{t(problem)}</Notice>}
        <Button look="primary" icon={ArrowRight}>
          {t("action.next")}
        </Button>
      </form>
    </>
  );
}

function Review({ report, check, onBack }: { report: Report; check: Check; onBack: () => void }) {
  const send = async () => {
    await queue(report, check);
    await prefer({ farm: report.farm ?? "", callback_number: report.callback_number ?? "" });
    await changeCheck(check.id, ({ ear_tag }) => ({ ear_tag: report.ear_tag ?? ear_tag }));
    go("reports", true);
  };
  return (
    <>
      <h1>{t("report.contents")}</h1>
      <ReportContents report={report} />
      {!membership.value && <Notice warning>{t("hub.not_joined")}</Notice>}
      <Button look="primary" icon={Send} onClick={send} failure={t("problem.storage")}>
        {t(membership.value ? "report.send" : "report.keep")}
      </Button>
      <Button look="quiet" icon={ArrowLeft} onClick={onBack}>
        {t("action.back")}
      </Button>
    </>
  );
}

/** No place is sent unless the user asks for it here. */
function PlaceConsent(props: {
  check: Check;
  place: Details["place"];
  onChange: (place: Details["place"]) => void;
}) {
  const { check, place, onChange } = props;
  const [state, setState] = useState<"finding" | "denied" | "unavailable">();
  const known = place ?? (check.place && { ...check.place, source: "check" as const });
  if (known) {
    const toggle = () => onChange(place ? null : known);
    return <Tick label={t("place.include")} checked={Boolean(place)} onChange={toggle} />;
  }
  const fromGallery = hasGalleryPhoto(check);
  if (!fromGallery && Date.now() - Date.parse(check.checked_at) > STILL_THERE_MS) {
    return <p class="soft">{t("place.too_late")}</p>;
  }
  const find = async () => {
    setState("finding");
    const found = await locate();
    setState(typeof found === "string" ? found : undefined);
    if (typeof found === "object") onChange({ ...found, source: "reporter" });
  };
  return (
    <>
      <Button icon={MapPin} onClick={find}>
        <span class="two-lines">
          {t("place.use")}
          <small>{t(fromGallery ? "place.if_photo_here" : "place.if_check_here")}</small>
        </span>
      </Button>
      {state && <Notice warning={state !== "finding"}>{t(`place.${state}`)}</Notice>}
    </>
  );
}

function AnimalAndHerd() {
  // A browser cannot point at a wrong value while its section is folded.
  const unfold = (event: Event) => Object.assign(event.currentTarget ?? {}, { open: true });
  return (
    <details onInvalidCapture={unfold}>
      <summary>{t("report.more")}</summary>
      <div class="stack">
        <Labelled label={t("field.species")}>
          <select name="species">
            <option value="">{t("answer.unknown")}</option>
            {(["cattle", "buffalo", "other"] as const).map((species) => (
              <option key={species} value={species}>
                {t(`species.${species}`)}
              </option>
            ))}
          </select>
        </Labelled>
        <Field label={t("field.breed")} name="breed" />
        <div class="pair">
          <Count name="years" max={40} />
          <Count name="months" max={120} />
        </div>
        {DISEASES.map((disease) => (
          <Vaccine key={disease} disease={disease} />
        ))}
        <Count name="total" />
        <div class="pair">
          <Count name="sick" />
          <Count name="dead" />
        </div>
      </div>
    </details>
  );
}

function Count(props: { name: "years" | "months" | "total" | "sick" | "dead"; max?: number }) {
  const { name, max = 1_000_000 } = props;
  return (
    <Field
      label={t(`field.${name}`)}
      name={name}
      type="number"
      inputMode="numeric"
      min={0}
      max={max}
    />
  );
}

function Vaccine({ disease }: { disease: Disease }) {
  const [given, setGiven] = useState(false);
  return (
    <>
      <Labelled label={t(`field.${disease}_vaccine`)}>
        <select
          name={`${disease}_vaccine`}
          onChange={(e) => setGiven(e.currentTarget.value === "yes")}
        >
          {(["unknown", "yes", "no"] as const).map((answer) => (
            <option key={answer} value={answer}>
              {t(`answer.${answer}`)}
            </option>
          ))}
        </select>
      </Labelled>
      {given && (
        <Field
          label={t("field.vaccine_date")}
          name={`${disease}_vaccine_date`}
          type="date"
          min={EARLIEST_DATE}
          max={today()}
        />
      )}
    </>
  );
}
