import { advice, formatList, language, t } from "../platform/i18n";
import type { Measure } from "../screening/release-manifest";
import { release } from "../screening/worker-client";
import { DefinitionList, LinkButton, Notice } from "../ui/controls";

const LIMITS = ["suspicion", "missed", "distant", "untested", "alarms"] as const;

export function About() {
  const { model, version } = release.value ?? {};
  const accuracy = Object.entries(model?.accuracy ?? {});
  return (
    <>
      <h1>{t("about.title")}</h1>
      <p>{t("about.privacy")}</p>
      {language.value !== "en" && <Notice>{t("about.translation")}</Notice>}
      <h2>{t("about.limits")}</h2>
      <ul class="advice">
        {LIMITS.map((limit) => (
          <li key={limit}>{t(`limit.${limit}`)}</li>
        ))}
      </ul>
      <h2>{t("about.accuracy")}</h2>
      <p>{t(accuracy.length ? "about.accuracy_hint" : "about.unmeasured")}</p>
      <DefinitionList
        rows={accuracy.map(([measure, share]) => [
          t(`measure.${measure as Measure}`),
          t("about.share", share),
        ])}
      />
      <h2>{t("about.model")}</h2>
      <p class="soft" lang="en" dir="ltr">
        {model?.description}
      </p>
      <DefinitionList
        rows={[
          [t("about.model"), model?.id],
          [
            t("about.covers"),
            model && formatList(model.diseases.map((d) => advice.value.diseases[d])),
          ],
          [t("about.training_photos"), model?.training_photos],
          [t("about.version"), version],
        ]}
      />
      <LinkButton href="licences.txt" variant="quiet">
        {t("about.licences")}
      </LinkButton>
    </>
  );
}
