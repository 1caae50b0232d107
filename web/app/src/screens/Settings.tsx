import { Info, Smartphone, Users } from "lucide-preact";
import { useState } from "preact/hooks";
import { membership } from "../reports/outbox";
import { acceptInstallOffer, installOffer, isInstalled } from "../shell/installing";
import { t } from "../shell/language";
import { offline, update } from "../shell/offline";
import { locate } from "../shell/place";
import { prefer, preferences } from "../shell/preferences";
import { Button, Link, Notice, Progress, Tick } from "../ui/controls";
import { VetNumber } from "../ui/vet";

export function Settings() {
  return (
    <>
      <h1>{t("tab.settings")}</h1>
      {typeof update.value === "number" && (
        <Progress label={t("update.downloading")} share={update.value} />
      )}
      <div class="card">
        <VetNumber />
      </div>
      <KeepPlace />
      {!isInstalled && offline.value === "stored" && <Install />}
      <Link href="#/join" icon={Users}>
        <span class="two-lines">
          {t("join.title")}
          <small dir="auto">{membership.value?.team}</small>
        </span>
      </Link>
      <Link href="#/about" icon={Info}>
        {t("about.title")}
      </Link>
    </>
  );
}

function KeepPlace() {
  const [denied, setDenied] = useState(false);
  const wanted = preferences.value.keep_place;
  const toggle = async () => {
    await prefer({ keep_place: !wanted });
    // The browser asks for permission now, and not in the middle of a check.
    const refused = !wanted && (await locate()) === "denied";
    if (refused) await prefer({ keep_place: false });
    setDenied(refused);
  };
  return (
    <div class="card">
      <Tick label={t("settings.keep_place")} checked={wanted} onChange={toggle} />
      <p class="soft">{t("settings.keep_place_hint")}</p>
      {denied && <Notice warning>{t("place.denied")}</Notice>}
    </div>
  );
}

function Install() {
  if (!installOffer.value) return <Notice>{t("settings.install_hint")}</Notice>;
  return (
    <Button icon={Smartphone} onClick={acceptInstallOffer}>
      {t("settings.install")}
    </Button>
  );
}
