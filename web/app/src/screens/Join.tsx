/** Joining a team. A link fills in the code, but only the user's tap joins. */

import { Users } from "lucide-preact";
import { useState } from "preact/hooks";
import { invitationCode } from "../reports/invitation";
import { app, join } from "../reports/outbox";
import { type Key, t } from "../shell/language";
import { go } from "../shell/route";
import { Button, Field, Notice, submitted } from "../ui/controls";

const MESSAGES = {
  refused: "join.refused",
  revoked: "join.refused",
  absent: "hub.absent",
  unreachable: "join.unreachable",
} as const;

export function Join({ invitation }: { invitation?: string }) {
  const [message, setMessage] = useState<Key>();
  const busy = message === "hub.sending";
  const accept = submitted(async (field) => {
    if (busy) return;
    const code = invitationCode(field("invitation"), app);
    if (code === null) return setMessage("join.elsewhere");
    setMessage("hub.sending");
    try {
      const problem = await join(code);
      if (problem) setMessage(MESSAGES[problem.failure]);
      else go("reports", true);
    } catch {
      setMessage("problem.storage");
    }
  });
  return (
    <form class="stack" onSubmit={accept}>
      <h1>{t("join.title")}</h1>
      <p>{t("join.hint")}</p>
      <Field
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
      <Button look="primary" icon={Users}>
        {t("join.action")}
      </Button>
    </form>
  );
}
