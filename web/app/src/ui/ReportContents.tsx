/** Everything in a report, for its sender to read. */

import { SYMPTOMS } from "../checks/check";
import { title } from "../checks/result-text";
import { formatDateTime, formatList, LANGUAGES, type Language, t } from "../platform/i18n";
import type { Report } from "../reports/report";
import { DISEASES } from "../screening/findings";
import { DefinitionList } from "./controls";
import { StoredImage } from "./StoredPhoto";

type Row = Parameters<typeof DefinitionList>[0]["rows"][number];

export function ReportContents({ report }: { report: Report }) {
  const { place, herd, species, age_months: age } = report;
  const symptoms = SYMPTOMS.map((symptom): Row => {
    const answer = report.symptoms[symptom];
    return [t(`step.${symptom}`), answer && t(`answer.${answer}`)];
  });
  const vaccines = DISEASES.map((disease): Row => {
    // A report from before a disease was added has no entry for it.
    const { status = "unknown", date } = report.vaccination[disease] ?? {};
    return [
      t(`field.${disease}_vaccine`),
      formatList([t(`answer.${status}`), ...(date ? [formatDateTime(date)] : [])]),
    ];
  });
  return (
    <>
      <div class="thumbnails">
        {report.photos.map(({ id }) => (
          <StoredImage key={id} id={id} alt={t("result.photo")} />
        ))}
      </div>
      <DefinitionList
        rows={[
          [t("field.result"), title(report.result)],
          [t("field.date"), formatDateTime(report.observed_at)],
          [t("field.place"), place ? `${place.latitude}, ${place.longitude}` : t("place.none")],
          [t("field.farm"), report.farm],
          [t("field.callback"), report.callback_number],
          [t("field.ear_tag"), report.ear_tag],
          ...symptoms,
          [t("field.species"), species && t(`species.${species}`)],
          [t("field.breed"), report.breed],
          [t("field.years"), age == null ? null : Math.floor(age / 12)],
          [t("field.months"), (age ?? 0) % 12 || null],
          ...vaccines,
          [t("field.total"), herd.total],
          [t("field.sick"), herd.sick],
          [t("field.dead"), herd.dead],
          [t("field.notes"), report.notes],
          [t("settings.language"), LANGUAGES[report.language as Language]],
          [t("about.model"), report.photos[0]?.model],
        ]}
      />
    </>
  );
}
