import { ListChecks, Play, Send, Wifi, WifiOff } from "lucide-preact";
import type { Source } from "../checks/check";
import { checks, isEmptyDraft, quickCheck, startAnimalCheck } from "../checks/check-store";
import { formatDateTime, language, t } from "../platform/i18n";
import { navigate } from "../platform/router";
import { offlineStatus } from "../platform/service-worker-client";
import { undelivered } from "../reports/outbox-store";
import { expertDownload, workerState } from "../screening/worker-client";
import { Button, LinkButton, Notice } from "../ui/controls";
import { FramingGuide } from "../ui/FramingGuide";
import { PhotoButtons } from "../ui/PhotoCapture";
import { ExpertDownload } from "../ui/SecondLook";

export async function checkPhoto(file: File, source: Source): Promise<void> {
  navigate(`check/${(await quickCheck(file, source)).id}`);
}

export function StartAnimalCheck() {
  return (
    <Button
      icon={ListChecks}
      onClick={async () => navigate(`check/${(await startAnimalCheck()).id}`)}
    >
      <span class="two-lines">
        {t("home.animal")}
        <small>{t("home.animal_hint")}</small>
      </span>
    </Button>
  );
}

export function Home() {
  const unfinished = checks.value.find((check) => check.step && !isEmptyDraft(check));
  const waiting = undelivered.value.length;
  const state = workerState.value;
  return (
    <div
      class="stack fill"
      data-engine={state.stage}
      data-full-model={state.stage === "ready" && state.fullModel}
    >
      {waiting > 0 && (
        <a class="button caution" href="#/reports">
          <Send />
          {t("home.unsent", { count: waiting })}
        </a>
      )}
      {unfinished && (
        <LinkButton href={`#/check/${unfinished.id}`} icon={Play} variant="primary">
          <span class="two-lines">
            {t("home.resume")}
            <small>{formatDateTime(unfinished.checked_at)}</small>
          </span>
        </LinkButton>
      )}
      <h1>{t("home.title")}</h1>
      <p>{t("home.hint")}</p>
      <FramingGuide part="skin" />
      <PhotoButtons onPhoto={checkPhoto} />
      <StartAnimalCheck />
      <ExpertDownload />
      <OfflineStatus />
      {language.value !== "en" && <p class="soft centred">{t("about.translation")}</p>}
    </div>
  );
}

function OfflineStatus() {
  const { stage } = workerState.value;
  if (stage === "starting") return <p class="status">{t("engine.starting")}</p>;
  if (stage !== "ready" || offlineStatus.value === "unknown") return null;
  if (offlineStatus.value === "insecure") return <Notice>{t("offline.insecure")}</Notice>;
  const stored = offlineStatus.value === "stored";
  if (stored && expertDownload.value) return null; // It is not ready until the expert is stored.
  return (
    <p class="status" role="status">
      {stored ? <WifiOff /> : <Wifi />}
      {t(stored ? "offline.stored" : "offline.not_stored")}
    </p>
  );
}
