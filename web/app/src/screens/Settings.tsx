import { Info, Smartphone, Users } from "lucide-preact";
import { useState } from "preact/hooks";
import { getLocation } from "../platform/geolocation";
import { t } from "../platform/i18n";
import { installPrompt, isInstalled, showInstallPrompt } from "../platform/install-prompt";
import { offlineStatus, pendingUpdate } from "../platform/service-worker-client";
import { membership } from "../reports/outbox-store";
import { preferences, savePreferences } from "../storage/preferences";
import { Button, Checkbox, LinkButton, Notice, Progress } from "../ui/controls";
import { VetNumberForm } from "../ui/VetContact";

export function Settings() {
  return (
    <>
      <h1>{t("tab.settings")}</h1>
      {typeof pendingUpdate.value === "number" && (
        <Progress label={t("update.downloading")} fraction={pendingUpdate.value} />
      )}
      <div class="card">
        <VetNumberForm />
      </div>
      <LocationSetting />
      {!isInstalled && offlineStatus.value === "stored" && <InstallButton />}
      <LinkButton href="#/join" icon={Users}>
        <span class="two-lines">
          {t("join.title")}
          <small dir="auto">{membership.value?.team}</small>
        </span>
      </LinkButton>
      <LinkButton href="#/about" icon={Info}>
        {t("about.title")}
      </LinkButton>
    </>
  );
}

function LocationSetting() {
  const [denied, setDenied] = useState(false);
  const wanted = preferences.value.keep_place;
  const toggle = async () => {
    await savePreferences({ keep_place: !wanted });
    // The browser asks for permission now, and not in the middle of a check.
    const refused = !wanted && (await getLocation()) === "denied";
    if (refused) await savePreferences({ keep_place: false });
    setDenied(refused);
  };
  return (
    <div class="card">
      <Checkbox label={t("settings.keep_place")} checked={wanted} onChange={toggle} />
      <p class="soft">{t("settings.keep_place_hint")}</p>
      {denied && <Notice warning>{t("place.denied")}</Notice>}
    </div>
  );
}

function InstallButton() {
  if (!installPrompt.value) return <Notice>{t("settings.install_hint")}</Notice>;
  return (
    <Button icon={Smartphone} onClick={showInstallPrompt}>
      {t("settings.install")}
    </Button>
  );
}
