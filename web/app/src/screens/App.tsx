/** The frame around every screen. */

import { ClipboardList, Languages, RefreshCw, ScanSearch, Send, Settings2 } from "lucide-preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { findCheck } from "../checks/check-store";
import { LANGUAGES, language, t } from "../platform/i18n";
import { route } from "../platform/router";
import { applyUpdate, pendingUpdate } from "../platform/service-worker-client";
import { undelivered } from "../reports/outbox-store";
import { savePreferences } from "../storage/preferences";
import { Button, Notice } from "../ui/controls";
import { DownloadProgress } from "../ui/PhotoCapture";
import { ChangedResults } from "../ui/SecondLook";
import { About } from "./About";
import { AnimalCheck } from "./AnimalCheck";
import { History } from "./History";
import { Home } from "./Home";
import { JoinTeam } from "./JoinTeam";
import { Outbox } from "./Outbox";
import { ReportForm } from "./ReportForm";
import { Result } from "./Result";
import { Settings } from "./Settings";

const TABS = [
  { name: "check", path: "", Icon: ScanSearch, screens: ["", "check"] },
  { name: "history", path: "history", Icon: ClipboardList, screens: ["history"] },
  { name: "reports", path: "reports", Icon: Send, screens: ["reports", "report", "join"] },
  { name: "settings", path: "settings", Icon: Settings2, screens: ["settings", "about"] },
] as const;

export function App({ storageFailed }: { storageFailed: boolean }) {
  const [name = "", id] = route.value;
  const step = findCheck(id)?.step;
  const view = `${name}/${id}/${step}`;
  const main = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    scrollTo(0, 0);
    main.current?.focus({ preventScroll: true }); // So that a screen reader starts again here.
  }, [view]);
  return (
    <>
      <AppHeader />
      <main key={view} ref={main} tabIndex={-1} class="stack">
        {storageFailed && <Notice warning>{t("problem.storage")}</Notice>}
        <DownloadProgress />
        {typeof pendingUpdate.value === "object" && !id && (
          <Button icon={RefreshCw} onClick={applyUpdate}>
            {t("update.ready")}
          </Button>
        )}
        <ChangedResults except={name === "check" ? id : undefined} />
        <Screen name={name} id={id} />
      </main>
      <Tabs current={name} />
    </>
  );
}

function Screen({ name, id }: { name: string; id?: string }) {
  const check = findCheck(id);
  if (name === "check" && check) {
    return check.step ? <AnimalCheck check={check} step={check.step} /> : <Result check={check} />;
  }
  if (name === "report" && check && !check.step) return <ReportForm check={check} />;
  if (name === "history") return <History />;
  if (name === "reports") return <Outbox />;
  if (name === "join") return <JoinTeam invitation={id} />;
  if (name === "settings") return <Settings />;
  if (name === "about") return <About />;
  return <Home />;
}

function AppHeader() {
  return (
    <header>
      <span class="brand">
        <img src="icon.svg" alt="" width={34} height={34} />
        herdlens
      </span>
      <label class="language">
        <Languages />
        <select
          aria-label={t("settings.language")}
          value={language.value}
          onChange={(event) => savePreferences({ language: event.currentTarget.value })}
        >
          {Object.entries(LANGUAGES).map(([code, name]) => (
            <option key={code} value={code} lang={code}>
              {name}
            </option>
          ))}
        </select>
      </label>
    </header>
  );
}

function Tabs({ current }: { current: string }) {
  const waiting = undelivered.value.length;
  return (
    <nav>
      {TABS.map(({ name, path, Icon, screens }) => (
        <a
          key={name}
          href={`#/${path}`}
          aria-current={screens.some((screen) => screen === current) ? "page" : undefined}
        >
          <Icon />
          {t(`tab.${name}`)}
          {name === "reports" && waiting > 0 && <span class="count">{waiting}</span>}
        </a>
      ))}
    </nav>
  );
}
