import { Clock, Download, Inbox, RefreshCw, Send, Stethoscope, Users } from "lucide-preact";
import { useState } from "preact/hooks";
import { title } from "../checks/result-text";
import { advice, formatDateTime, t } from "../platform/i18n";
import type { Verdict } from "../reports/api.generated";
import {
  deleteReport,
  exportOutbox,
  membership,
  outbox,
  retryRefused,
  syncNow,
  syncStatus,
  undelivered,
} from "../reports/outbox-store";
import {
  deliveryState,
  isDelivered,
  type OutboxEntry,
  photosToSend,
  VERDICTS,
} from "../reports/report";
import { DISEASES } from "../screening/findings";
import { storageIsPersistent } from "../storage/preferences";
import { Button, DeleteButton, LinkButton, Notice } from "../ui/controls";
import { ReportContents } from "../ui/ReportContents";
import { OutdatedReport } from "../ui/SecondLook";

const ICONS = { not_sent: Clock, received: Inbox, reviewed: Stethoscope };

export function Outbox() {
  const waiting = undelivered.value.length > 0;
  return (
    <>
      <h1>{t("tab.reports")}</h1>
      <p>{t("report.not_legal")}</p>
      {outbox.value.length === 0 && (
        <p class="empty">
          <Send />
          {t("outbox.empty")}
        </p>
      )}
      <HubConnection />
      {outbox.value.map((entry) => (
        <OutboxItem key={entry.report.id} entry={entry} />
      ))}
      {waiting && (
        <Button icon={Download} onClick={exportOutbox}>
          {t("outbox.export")}
        </Button>
      )}
      {waiting && !storageIsPersistent.value && (
        <Notice warning>{t("outbox.may_be_cleared")}</Notice>
      )}
    </>
  );
}

function HubConnection() {
  const state = syncStatus.value;
  if (!membership.value || state === "revoked") {
    return (
      <>
        <Notice warning>{t(membership.value ? "hub.revoked" : "hub.not_joined")}</Notice>
        <LinkButton href="#/join" icon={Users}>
          {t("join.title")}
        </LinkButton>
      </>
    );
  }
  return (
    <>
      <Button icon={RefreshCw} onClick={syncNow}>
        <span class="two-lines" data-contact={state}>
          {t(state === "sending" ? "hub.sending" : "hub.send_now")}
          <small dir="auto">{membership.value.team}</small>
        </span>
      </Button>
      {(state === "unreachable" || state === "absent") && (
        <Notice warning>{t(`hub.${state}`)}</Notice>
      )}
    </>
  );
}

function OutboxItem({ entry }: { entry: OutboxEntry }) {
  const [open, setOpen] = useState(false);
  const { report, receipt } = entry;
  const state = deliveryState(entry);
  const Icon = ICONS[state];
  const photos = photosToSend(entry).length;
  const refusals = [...new Set(Object.values(entry.refusals))];
  return (
    <section class="card" data-state={state}>
      <p class={`state ${state}`}>
        <Icon />
        {t(`state.${state}`)}
      </p>
      <div>
        <h2>{title(report.result)}</h2>
        <p class="soft">
          {report.ear_tag && (
            <>
              <bdi>{report.ear_tag}</bdi> ·{" "}
            </>
          )}
          {formatDateTime(report.observed_at)}
        </p>
      </div>
      <OutdatedReport checkId={entry.check_id} reportId={report.id} />
      {receipt && photos > 0 && <p class="strong">{t("outbox.photos_left", { count: photos })}</p>}
      {receipt?.verdict && <VetVerdict verdict={receipt.verdict} />}
      {refusals.length > 0 && (
        <>
          <Notice warning>
            {t("outbox.refused")}
            <bdi>{refusals.join(" ")}</bdi>
          </Notice>
          <Button icon={RefreshCw} onClick={() => retryRefused(report.id)}>
            {t("action.retry")}
          </Button>
        </>
      )}
      <details onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary>{t("outbox.details")}</summary>
        {open && (
          <div class="stack">
            <ReportContents report={report} />
            <DeleteButton
              label={t("outbox.delete")}
              question={t(isDelivered(entry) ? "outbox.delete_sent" : "outbox.delete_unsent")}
              onConfirm={() => deleteReport(report.id)}
            />
          </div>
        )}
      </details>
    </section>
  );
}

function VetVerdict({ verdict }: { verdict: Verdict }) {
  // A later hub may know states and diseases that this release does not.
  const status = VERDICTS.find((known) => known === verdict.status);
  const disease = DISEASES.find((known) => known === verdict.disease);
  const name = disease ? advice.value.diseases[disease] : verdict.disease;
  return (
    <blockquote>
      <p class="strong">
        {status ? t(`verdict.${status}`) : verdict.status}
        {name && `: ${name}`}
      </p>
      {verdict.condition && (
        <>
          <p class="strong">
            {title("other-condition")}: <bdi>{verdict.condition.name}</bdi>
          </p>
          <p dir="auto">{verdict.condition.advice}</p>
        </>
      )}
      <p dir="auto">{verdict.message}</p>
    </blockquote>
  );
}
