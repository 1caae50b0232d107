import { Send, Share2 } from "lucide-preact";
import { useState } from "preact/hooks";
import { type Check, needsVet, outcome, outcomeOfPhoto, SYMPTOMS } from "../checks/check";
import { changeCheck, deleteCheck, unsaved } from "../checks/history";
import { share } from "../checks/sharing";
import {
  adviceOnCheck,
  firstAction,
  partName,
  photoTitle,
  qualifiers,
  title,
} from "../checks/words";
import { outbox } from "../reports/outbox";
import { stateOf } from "../reports/report";
import { t, when } from "../shell/language";
import { go } from "../shell/route";
import { PhotoButtons } from "../ui/capture";
import { Button, Delete, Facts, Field, Labelled, Link, Notice } from "../ui/controls";
import { Heatmap } from "../ui/Picture";
import { Badge, Verdict } from "../ui/Verdict";
import { ContactVet } from "../ui/vet";
import { checkPhoto, StartAnimalCheck } from "./Home";

export function Result({ check }: { check: Check }) {
  const result = outcome(check);
  const quick = check.kind === "quick";
  const [first] = check.photos;
  const remove = async () => {
    await deleteCheck(check.id);
    go("history", true);
  };
  return (
    <>
      <Verdict
        outcome={result}
        title={title(result)}
        lines={[...firstAction(result), ...qualifiers(check)]}
      />
      {unsaved.value.includes(check.id) && <Notice warning>{t("problem.storage")}</Notice>}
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
      <PassOn check={check} />
      {!quick && <Steps check={check} />}
      <Record check={check} />
      <p class="soft centred">
        {when(check.checked_at)}
        <br />
        <bdi>{first?.model}</bdi>
      </p>
      <Delete label={t("history.delete")} question={t("history.delete_ask")} onConfirm={remove} />
    </>
  );
}

function PassOn({ check }: { check: Check }) {
  const [shared, setShared] = useState<string>();
  const reported = outbox.value.find((entry) => entry.check_id === check.id);
  return (
    <>
      {reported ? (
        <Link href="#/reports" icon={Send}>
          {t("result.reported", { state: t(`state.${stateOf(reported)}`) })}
        </Link>
      ) : (
        <Link
          href={`#/report/${check.id}`}
          icon={Send}
          look={needsVet(outcome(check)) ? "primary" : "plain"}
        >
          {t("report.title")}
        </Link>
      )}
      <Button icon={Share2} onClick={async () => setShared(await share(check))}>
        {t("action.share")}
      </Button>
      {shared === "saved" && <Notice>{t("result.saved_instead")}</Notice>}
    </>
  );
}

function Steps({ check }: { check: Check }) {
  return (
    <>
      {check.photos.map((photo) => (
        <section key={photo.id} class="card">
          <div class="row">
            <Badge outcome={outcomeOfPhoto(photo)} />
            <div>
              <h2>{partName(photo)}</h2>
              <p>{photoTitle(photo)}</p>
            </div>
          </div>
          <Heatmap photo={photo} />
        </section>
      ))}
      <Facts
        rows={SYMPTOMS.map((s) => [t(`step.${s}`), t(`answer.${check.symptoms[s] ?? "unknown"}`)])}
      />
    </>
  );
}

/** Stored at each keystroke, so there is no button to forget. */
function Record({ check }: { check: Check }) {
  const [initial] = useState(check);
  const store = (field: "ear_tag" | "notes") => (event: Event) => {
    const text = (event.currentTarget as HTMLInputElement).value.trim();
    void changeCheck(check.id, () => ({ [field]: text }));
  };
  return (
    <div class="card">
      <Field label={t("field.ear_tag")} defaultValue={initial.ear_tag} onInput={store("ear_tag")} />
      <Labelled label={t("field.notes")}>
        <textarea
          dir="auto"
          maxLength={2000}
          defaultValue={initial.notes}
          onInput={store("notes")}
        />
      </Labelled>
    </div>
  );
}
