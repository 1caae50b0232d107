/** A report to a vet: the details, then a look at all that will be sent. */

import { ArrowLeft, ArrowRight, MapPin, Send } from "lucide-preact";
import { useState } from "preact/hooks";
import { type Check, isPending } from "../checks/check";
import { updateCheck } from "../checks/check-store";
import { getLocation } from "../platform/geolocation";
import { type MessageKey, t } from "../platform/i18n";
import { navigate } from "../platform/router";
import { today } from "../platform/timestamps";
import { hasGalleryPhoto, parseReportDetails } from "../reports/form-parser";
import { buildReport, enqueueReport, membership } from "../reports/outbox-store";
import type { Report, ReportDetails } from "../reports/report";
import { DISEASES, type Disease } from "../screening/findings";
import { preferences, savePreferences } from "../storage/preferences";
import { Button, Checkbox, LabelledControl, Notice, onFormSubmit, TextField } from "../ui/controls";
import { ReportContents } from "../ui/ReportContents";

/** After this long, the phone is unlikely to be where the animal was checked. */
const MAX_CHECK_AGE_FOR_LOCATION_MS = 30 * 60_000;
const EARLIEST_DATE = "2000-01-01";

export function ReportForm({ check }: { check: Check }) {
  const [place, setPlace] = useState<ReportDetails["place"]>(null);
  const [report, setReport] = useState<Report>();
  const [problem, setProblem] = useState<MessageKey>();
  const show = (next?: Report) => {
    setProblem(undefined);
    setReport(next);
    scrollTo(0, 0);
  };
  const review = onFormSubmit((field) => {
    const details = parseReportDetails(field, check, place);
    if (typeof details === "string") setProblem(details);
    else buildReport(check, details).then(show, () => setProblem("problem.failed"));
  });
  return (
    <>
      {report && <ReportPreview report={report} check={check} onBack={() => show()} />}
      <form class="stack" hidden={Boolean(report)} onSubmit={review}>
        <h1>{t("report.title")}</h1>
        <Notice>{t("report.not_legal")}</Notice>
        {hasGalleryPhoto(check) && (
          <TextField
            label={t("report.ask_date")}
            name="date"
            type="date"
            min={EARLIEST_DATE}
            max={today()}
            required
          />
        )}
        <TextField label={t("field.farm")} name="farm" defaultValue={preferences.value.farm} />
        <LocationConsent check={check} place={place} onChange={setPlace} />
        <TextField
          label={t("field.callback")}
          name="callback_number"
          type="tel"
          dir="ltr"
          defaultValue={preferences.value.callback_number}
        />
        <TextField label={t("field.ear_tag")} name="ear_tag" defaultValue={check.ear_tag} />
        <LabelledControl label={t("field.notes")}>
          <textarea name="notes" dir="auto" maxLength={2000} defaultValue={check.notes} />
        </LabelledControl>
        <AnimalAndHerd />
        {problem && <Notice warning>{t(problem)}</Notice>}
        <Button variant="primary" icon={ArrowRight}>
          {t("action.next")}
        </Button>
      </form>
    </>
  );
}

function ReportPreview({
  report,
  check,
  onBack,
}: {
  report: Report;
  check: Check;
  onBack: () => void;
}) {
  const send = async () => {
    await enqueueReport(report, check);
    await savePreferences({
      farm: report.farm ?? "",
      callback_number: report.callback_number ?? "",
    });
    await updateCheck(check.id, ({ ear_tag }) => ({ ear_tag: report.ear_tag ?? ear_tag }));
    navigate("reports", true);
  };
  return (
    <>
      <h1>{t("report.contents")}</h1>
      <ReportContents report={report} />
      {isPending(check) && <Notice>{t("result.pending")}</Notice>}
      {!membership.value && <Notice warning>{t("hub.not_joined")}</Notice>}
      <Button variant="primary" icon={Send} onClick={send} failure={t("problem.storage")}>
        {t(membership.value ? "report.send" : "report.keep")}
      </Button>
      <Button variant="quiet" icon={ArrowLeft} onClick={onBack}>
        {t("action.back")}
      </Button>
    </>
  );
}

/** No place is sent unless the user asks for it here. */
function LocationConsent(props: {
  check: Check;
  place: ReportDetails["place"];
  onChange: (place: ReportDetails["place"]) => void;
}) {
  const { check, place, onChange } = props;
  const [state, setState] = useState<"finding" | "denied" | "unavailable">();
  const known = place ?? (check.place && { ...check.place, source: "check" as const });
  if (known) {
    const toggle = () => onChange(place ? null : known);
    return <Checkbox label={t("place.include")} checked={Boolean(place)} onChange={toggle} />;
  }
  const fromGallery = hasGalleryPhoto(check);
  if (!fromGallery && Date.now() - Date.parse(check.checked_at) > MAX_CHECK_AGE_FOR_LOCATION_MS) {
    return <p class="soft">{t("place.too_late")}</p>;
  }
  const find = async () => {
    setState("finding");
    const found = await getLocation();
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
  // A browser cannot show a validation error inside a collapsed section.
  const expand = (event: Event) => Object.assign(event.currentTarget ?? {}, { open: true });
  return (
    <details onInvalidCapture={expand}>
      <summary>{t("report.more")}</summary>
      <div class="stack">
        <LabelledControl label={t("field.species")}>
          <select name="species">
            <option value="">{t("answer.unknown")}</option>
            {(["cattle", "buffalo", "other"] as const).map((species) => (
              <option key={species} value={species}>
                {t(`species.${species}`)}
              </option>
            ))}
          </select>
        </LabelledControl>
        <TextField label={t("field.breed")} name="breed" />
        <div class="pair">
          <CountField name="years" max={40} />
          <CountField name="months" max={120} />
        </div>
        {DISEASES.map((disease) => (
          <VaccineFields key={disease} disease={disease} />
        ))}
        <CountField name="total" />
        <div class="pair">
          <CountField name="sick" />
          <CountField name="dead" />
        </div>
      </div>
    </details>
  );
}

function CountField(props: { name: "years" | "months" | "total" | "sick" | "dead"; max?: number }) {
  const { name, max = 1_000_000 } = props;
  return (
    <TextField
      label={t(`field.${name}`)}
      name={name}
      type="number"
      inputMode="numeric"
      min={0}
      max={max}
    />
  );
}

function VaccineFields({ disease }: { disease: Disease }) {
  const [given, setGiven] = useState(false);
  return (
    <>
      <LabelledControl label={t(`field.${disease}_vaccine`)}>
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
      </LabelledControl>
      {given && (
        <TextField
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
