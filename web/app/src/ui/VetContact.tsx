/** The vet's number, and the buttons that use it. */

import { MessageSquareText, Phone } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Check } from "../checks/check";
import { summaryText } from "../checks/result-text";
import { t } from "../platform/i18n";
import { normalisePhoneNumber, smsUrl, telUrl } from "../platform/phone-number";
import { preferences, savePreferences } from "../storage/preferences";
import { Button, LinkButton, Notice, onFormSubmit, TextField } from "./controls";

export function ContactVet({ check }: { check: Check }) {
  const number = preferences.value.vet_number;
  if (!number) {
    return (
      <div class="card">
        <VetNumberForm />
      </div>
    );
  }
  return (
    <div class="pair">
      <LinkButton href={telUrl(number)} icon={Phone} variant="primary">
        {t("action.call")}
      </LinkButton>
      <LinkButton href={smsUrl(number, summaryText(check))} icon={MessageSquareText}>
        {t("action.sms")}
      </LinkButton>
    </div>
  );
}

export function VetNumberForm() {
  const [state, setState] = useState<"settings.saved" | "problem.number" | "problem.storage">();
  const store = onFormSubmit(async (field) => {
    const number = field("number") && normalisePhoneNumber(field("number"));
    if (number === null) return setState("problem.number");
    setState(
      (await savePreferences({ vet_number: number })) ? "settings.saved" : "problem.storage",
    );
  });
  return (
    <form class="stack" onSubmit={store}>
      <TextField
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
