import { ListChecks, Play, Send, Wifi, WifiOff } from "lucide-preact";
import type { Source } from "../checks/check";
import { checks, isUnused, quickCheck, startAnimalCheck } from "../checks/history";
import { undelivered } from "../reports/outbox";
import { engine } from "../screening/engine";
import { language, t, when } from "../shell/language";
import { offline } from "../shell/offline";
import { go } from "../shell/route";
import { PhotoButtons } from "../ui/capture";
import { Button, Link, Notice } from "../ui/controls";
import { Guide } from "../ui/Guide";

export async function checkPhoto(file: File, source: Source): Promise<void> {
  go(`check/${(await quickCheck(file, source)).id}`);
}

export function StartAnimalCheck() {
  return (
    <Button icon={ListChecks} onClick={async () => go(`check/${(await startAnimalCheck()).id}`)}>
      <span class="two-lines">
        {t("home.animal")}
        <small>{t("home.animal_hint")}</small>
      </span>
    </Button>
  );
}

export function Home() {
  const unfinished = checks.value.find((check) => check.step && !isUnused(check));
  const waiting = undelivered.value.length;
  return (
    <div class="stack fill" data-engine={engine.value.stage}>
      {waiting > 0 && (
        <a class="button caution" href="#/reports">
          <Send />
          {t("home.unsent", { count: waiting })}
        </a>
      )}
      {unfinished && (
        <Link href={`#/check/${unfinished.id}`} icon={Play} look="primary">
          <span class="two-lines">
            {t("home.resume")}
            <small>{when(unfinished.checked_at)}</small>
          </span>
        </Link>
      )}
      <h1>{t("home.title")}</h1>
      <p>{t("home.hint")}</p>
      <Guide part="skin" />
      <PhotoButtons onPhoto={checkPhoto} />
      <StartAnimalCheck />
      <Readiness />
      {language.value !== "en" && <p class="soft centred">{t("about.translation")}</p>}
    </div>
  );
}

function Readiness() {
  const { stage } = engine.value;
  if (stage === "starting") return <p class="status">{t("engine.starting")}</p>;
  if (stage !== "ready" || offline.value === "unknown") return null;
  if (offline.value === "insecure") return <Notice>{t("offline.insecure")}</Notice>;
  const stored = offline.value === "stored";
  return (
    <p class="status" role="status">
      {stored ? <WifiOff /> : <Wifi />}
      {t(stored ? "offline.stored" : "offline.not_stored")}
    </p>
  );
}
