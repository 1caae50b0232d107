import { ChevronRight, ClipboardList, Download, Tag } from "lucide-preact";
import { useState } from "preact/hooks";
import { type Check, isPending, outcome } from "../checks/check";
import { checks, isEmptyDraft } from "../checks/check-store";
import { title } from "../checks/result-text";
import { exportHistory } from "../checks/sharing";
import { formatDateTime, t } from "../platform/i18n";
import { Button, TextField } from "../ui/controls";
import { OutcomeBadge } from "../ui/OutcomeBanner";

/** "KE 0123" and "ke-0123" are one animal. */
const normaliseForSearch = (text: string) => text.toLowerCase().replace(/[\s-]/g, "");

export function History() {
  const [search, setSearch] = useState("");
  const all = checks.value.filter((check) => !isEmptyDraft(check));
  const animals = new Map<string, Check[]>();
  for (const check of all) {
    const tag = normaliseForSearch(check.ear_tag);
    if (
      [tag, normaliseForSearch(check.notes)].some((text) =>
        text.includes(normaliseForSearch(search)),
      )
    ) {
      animals.set(tag, [...(animals.get(tag) ?? []), check]);
    }
  }
  return (
    <>
      <h1>{t("tab.history")}</h1>
      {all.length > 0 && (
        <TextField
          label={t("history.search")}
          type="search"
          onInput={(event) => setSearch(event.currentTarget.value)}
        />
      )}
      {animals.size === 0 && (
        <p class="empty">
          <ClipboardList />
          {t("history.empty")}
        </p>
      )}
      {[...animals].map(([tag, ofAnimal]) => (
        <section key={tag} class="animal">
          <h2>
            <Tag />
            <bdi>{ofAnimal[0]?.ear_tag || t("history.no_tag")}</bdi>
          </h2>
          {ofAnimal.map((check) => (
            <HistoryRow key={check.id} check={check} />
          ))}
        </section>
      ))}
      {all.length > 0 && (
        <Button icon={Download} onClick={() => exportHistory(all)}>
          {t("history.export")}
        </Button>
      )}
    </>
  );
}

function HistoryRow({ check }: { check: Check }) {
  return (
    <a class="row" href={`#/check/${check.id}`}>
      <OutcomeBadge outcome={outcome(check)} />
      <div>
        <p class="strong">{title(outcome(check))}</p>
        <p class="soft">{formatDateTime(check.checked_at)}</p>
        {isPending(check) && <p class="soft">{t("history.pending")}</p>}
        {check.photos.some((photo) => photo.first_finding) && (
          <p class="soft">{t("history.changed")}</p>
        )}
        {check.notes && (
          <p class="soft clipped" dir="auto">
            {check.notes}
          </p>
        )}
      </div>
      <ChevronRight />
    </a>
  );
}
