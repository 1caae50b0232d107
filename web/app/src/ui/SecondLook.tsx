/** The expert's download, and what its second look at a photo has changed. */

import { RefreshCw, Send } from "lucide-preact";
import { useEffect } from "preact/hooks";
import { type Check, isOutdated, mostSeriousFirst, outcome } from "../checks/check";
import { checks, findCheck, updateCheck } from "../checks/check-store";
import { partName, photoTitle, title } from "../checks/result-text";
import { formatDateTime, t } from "../platform/i18n";
import { outbox } from "../reports/outbox-store";
import { expertDownload } from "../screening/worker-client";
import { LinkButton, Notice, Progress } from "./controls";

/** More would push the screen's own content out of sight. */
const MAX_LINKS = 2;

export function ExpertDownload() {
  const download = expertDownload.value;
  if (!download) return null;
  return (
    <div class="card">
      <Progress label={t("expert.downloading")} fraction={download.progress} />
      <p class="soft">{t(download.stalled ? "expert.stalled" : "expert.hint")}</p>
    </div>
  );
}

/** Links to the changed checks that the user has not opened, the most serious first. */
export function ChangedResults({ except }: { except?: string }) {
  const unseen = checks.value.filter((check) => check.unseen_change && check.id !== except);
  return mostSeriousFirst(unseen)
    .slice(0, MAX_LINKS)
    .map((check) => (
      <a key={check.id} class="button caution" href={`#/check/${check.id}`}>
        <RefreshCw />
        <span class="two-lines">
          {t("expert.changed", { result: title(outcome(check)) })}
          <small>{formatDateTime(check.checked_at)}</small>
        </span>
      </a>
    ));
}

export function ChangeNotice({ check }: { check: Check }) {
  useEffect(() => {
    if (check.unseen_change) void updateCheck(check.id, () => ({ unseen_change: false }));
  }, [check.id, check.unseen_change]);
  const changes = check.photos.flatMap((photo) => {
    if (!photo.first_finding) return [];
    const titles = { before: title(photo.first_finding), after: photoTitle(photo) };
    return <p key={photo.id}>{t("result.changed", { part: partName(photo), ...titles })}</p>;
  });
  return changes.length ? <Notice>{changes}</Notice> : null;
}

/** A report never changes, so the user is asked for a new one if the check's latest is outdated. */
export function OutdatedReport({ checkId, reportId }: { checkId: string; reportId?: string }) {
  const check = findCheck(checkId);
  const reports = outbox.value.filter((entry) => entry.check_id === checkId).map((e) => e.report);
  const shown = reports.find(({ id }) => id === reportId) ?? reports[0];
  if (!check || !shown || !isOutdated(shown, check)) return null;
  return (
    <>
      <Notice warning>{t("report.outdated", { result: title(outcome(check)) })}</Notice>
      {reports.every((report) => isOutdated(report, check)) && (
        <LinkButton href={`#/report/${checkId}`} icon={Send} variant="primary">
          {t("report.again")}
        </LinkButton>
      )}
    </>
  );
}
