/** The vet's number, and the buttons that use it. */

import { MessageSquareText, Phone } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Check } from "../checks/check";
import { summary } from "../checks/words";
import { callLink, dialable, smsLink } from "../shell/dialling";
import { t } from "../shell/language";
import { prefer, preferences } from "../shell/preferences";
import { Button, Field, Link, Notice, submitted } from "./controls";

export function ContactVet({ check }: { check: Check }) {
  const number = preferences.value.vet_number;
  if (!number) {
    return (
      <div class="card">
        <VetNumber />
      </div>
    );
  }
  return (
    <div class="pair">
      <Link href={callLink(number)} icon={Phone} look="primary">
        {t("action.call")}
      </Link>
      <Link href={smsLink(number, summary(check))} icon={MessageSquareText}>
        {t("action.sms")}
      </Link>
    </div>
  );
}

export function VetNumber() {
  const [state, setState] = useState<"settings.saved" | "problem.number" | "problem.storage">();
  const store = submitted(async (field) => {
    const number = field("number") && dialable(field("number"));
    if (number === null) return setState("problem.number");
    setState((await prefer({ vet_number: number })) ? "settings.saved" : "problem.storage");
  });
  return (
    <form class="stack" onSubmit={store}>
      <Field
        label={t("settings.vet_number")}
        name="number"
        type="tel"
        dir="ltr"
        defaultValue={preferences.value.vet_number}
      />
      {state && <Notice warning={state !== "settings.saved"}>{t(state)}</Notice>}
      <Button icon={Phone}>{t("action.save_number")}</Button>
    </form>
  );
}
