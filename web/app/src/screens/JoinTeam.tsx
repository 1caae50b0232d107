/** Joining a team. A link fills in the code, but only the user's tap joins. */

import { Users } from "lucide-preact";
import { useState } from "preact/hooks";
import { type MessageKey, t } from "../platform/i18n";
import { navigate } from "../platform/router";
import { invitationCode } from "../reports/invitation";
import { appUrl, joinTeam } from "../reports/outbox-store";
import { Button, Notice, onFormSubmit, TextField } from "../ui/controls";

const MESSAGES = {
  refused: "join.refused",
  revoked: "join.refused",
  absent: "hub.absent",
  unreachable: "join.unreachable",
} as const;

export function JoinTeam({ invitation }: { invitation?: string }) {
  const [message, setMessage] = useState<MessageKey>();
  const busy = message === "hub.sending";
  const accept = onFormSubmit(async (field) => {
    if (busy) return;
    const code = invitationCode(field("invitation"), appUrl);
    if (code === null) return setMessage("join.elsewhere");
    setMessage("hub.sending");
    try {
      const problem = await joinTeam(code);
      if (problem) setMessage(MESSAGES[problem.failure]);
      else navigate("reports", true);
    } catch {
      setMessage("problem.storage");
    }
  });
  return (
    <form class="stack" onSubmit={accept}>
      <h1>{t("join.title")}</h1>
      <p>{t("join.hint")}</p>
      <TextField
        label={t("join.code")}
        name="invitation"
        dir="ltr"
        maxLength={500}
        autocapitalize="off"
        spellcheck={false}
        defaultValue={invitation}
        required
      />
      {message && <Notice warning={!busy}>{t(message)}</Notice>}
      <Button variant="primary" icon={Users}>
        {t("join.action")}
      </Button>
    </form>
  );
}
