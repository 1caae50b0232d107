import { Send, Share2 } from "lucide-preact";
import { useState } from "preact/hooks";
import {
  type Check,
  isPending,
  needsVet,
  outcome,
  outcomeOfPhoto,
  SYMPTOMS,
} from "../checks/check";
import { deleteCheck, unsavedCheckIds, updateCheck } from "../checks/check-store";
import {
  adviceOnCheck,
  partName,
  photoTitle,
  resultDetails,
  title,
  urgentAction,
} from "../checks/result-text";
import { shareCheck } from "../checks/sharing";
import { formatDateTime, t } from "../platform/i18n";
import { navigate } from "../platform/router";
import { outbox } from "../reports/outbox-store";
import { deliveryState } from "../reports/report";
import {
  Button,
  DefinitionList,
  DeleteButton,
  LabelledControl,
  LinkButton,
  Notice,
  TextField,
} from "../ui/controls";
import { OutcomeBadge, OutcomeBanner } from "../ui/OutcomeBanner";
import { PhotoButtons } from "../ui/PhotoCapture";
import { ChangeNotice, ExpertDownload, OutdatedReport } from "../ui/SecondLook";
import { Heatmap } from "../ui/StoredPhoto";
import { ContactVet } from "../ui/VetContact";
import { checkPhoto, StartAnimalCheck } from "./Home";

export function Result({ check }: { check: Check }) {
  const result = outcome(check);
  const quick = check.kind === "quick";
  const [first] = check.photos;
  const remove = async () => {
    await deleteCheck(check.id);
    navigate("history", true);
  };
  return (
    <>
      <OutcomeBanner
        outcome={result}
        title={title(result)}
        lines={[...urgentAction(result), ...resultDetails(check)]}
      />
      {isPending(check) && <ExpertDownload />}
      <ChangeNotice check={check} />
      <OutdatedReport checkId={check.id} />
      {unsavedCheckIds.value.includes(check.id) && <Notice warning>{t("problem.storage")}</Notice>}
      {quick && first && <Heatmap photo={first} />}
      {needsVet(result) && <ContactVet check={check} />}
      {["retake", "unsure", "not-cattle"].includes(result) && quick && (
        <PhotoButtons onPhoto={checkPhoto} />
      )}
      <h2>{t("result.what_now")}</h2>
      <ul class="advice">
        {adviceOnCheck(check).map((line) => (
          <li key={line}>{line}</li>
        ))}
      </ul>
      {(result === "incomplete" || (result === "no-signs" && quick)) && <StartAnimalCheck />}
      <ReportAndShare check={check} />
      {!quick && <StepResults check={check} />}
      <EarTagAndNotes check={check} />
      <p class="soft centred">
        {formatDateTime(check.checked_at)}
        <br />
        <bdi>{first?.model}</bdi>
      </p>
      <DeleteButton
        label={t("history.delete")}
        question={t("history.delete_ask")}
        onConfirm={remove}
      />
    </>
  );
}

function ReportAndShare({ check }: { check: Check }) {
  const [shared, setShared] = useState<string>();
  const reported = outbox.value.find((entry) => entry.check_id === check.id);
  return (
    <>
      {reported ? (
        <LinkButton href="#/reports" icon={Send}>
          {t("result.reported", { state: t(`state.${deliveryState(reported)}`) })}
        </LinkButton>
      ) : (
        <LinkButton
          href={`#/report/${check.id}`}
          icon={Send}
          variant={needsVet(outcome(check)) ? "primary" : "plain"}
        >
          {t("report.title")}
        </LinkButton>
      )}
      <Button icon={Share2} onClick={async () => setShared(await shareCheck(check))}>
        {t("action.share")}
      </Button>
      {shared === "saved" && <Notice>{t("result.saved_instead")}</Notice>}
    </>
  );
}

function StepResults({ check }: { check: Check }) {
  return (
    <>
      {check.photos.map((photo) => (
        <section key={photo.id} class="card">
          <div class="row">
            <OutcomeBadge outcome={outcomeOfPhoto(photo)} />
            <div>
              <h2>{partName(photo)}</h2>
              <p>{photoTitle(photo)}</p>
            </div>
          </div>
          <Heatmap photo={photo} />
        </section>
      ))}
      <DefinitionList
        rows={SYMPTOMS.map((s) => [t(`step.${s}`), t(`answer.${check.symptoms[s] ?? "unknown"}`)])}
      />
    </>
  );
}

/** Stored at each keystroke, so that nothing is lost without a save button. */
function EarTagAndNotes({ check }: { check: Check }) {
  const [initial] = useState(check);
  const store = (field: "ear_tag" | "notes") => (event: Event) => {
    const text = (event.currentTarget as HTMLInputElement).value.trim();
    void updateCheck(check.id, () => ({ [field]: text }));
  };
  return (
    <div class="card">
      <TextField
        label={t("field.ear_tag")}
        defaultValue={initial.ear_tag}
        onInput={store("ear_tag")}
      />
      <LabelledControl label={t("field.notes")}>
        <textarea
          dir="auto"
          maxLength={2000}
          defaultValue={initial.notes}
          onInput={store("notes")}
        />
      </LabelledControl>
    </div>
  );
}
