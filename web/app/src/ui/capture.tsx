/** Getting a photo, and waiting for its result. */

import { Camera, Images, LoaderCircle, RefreshCw } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Source } from "../checks/check";
import { engine, startEngine } from "../screening/engine";
import { type Cause, causeOf } from "../screening/problem";
import { t } from "../shell/language";
import { Button, Notice, Progress } from "./controls";

/** Separate buttons, since some Android choosers hide the camera when one button offers both. */
export function PhotoButtons({
  onPhoto,
}: {
  onPhoto: (file: File, source: Source) => Promise<void>;
}) {
  const [state, setState] = useState<Cause | "no_photo" | "working">();
  const chosen = (source: Source) => async (event: Event) => {
    const input = event.currentTarget as HTMLInputElement;
    const file = input.files?.[0];
    if (!file) return;
    setState("working");
    try {
      await onPhoto(file, source);
      setState(undefined);
    } catch (error) {
      setState(causeOf(error));
    }
  };

  if (engine.value.stage === "stopped") return <EngineStopped cause={engine.value.cause} />;
  if (state === "working") {
    return (
      <div class="working" role="status">
        <LoaderCircle />
        {t(engine.value.stage === "ready" ? "engine.checking" : "engine.starting")}
      </div>
    );
  }
  return (
    <>
      {state && <Notice warning>{t(`problem.${state}`)}</Notice>}
      <label class="button primary large">
        <Camera />
        {t("action.camera")}
        <input
          type="file"
          accept="image/*"
          capture="environment"
          onChange={chosen("camera")}
          onCancel={() => setState("no_photo")} // All that a page sees of a denied permission.
        />
      </label>
      <label class="button plain">
        <Images />
        {t("action.gallery")}
        <input type="file" accept="image/*" onChange={chosen("gallery")} />
      </label>
    </>
  );
}

export function Download() {
  if (engine.value.stage !== "downloading") return null;
  return (
    <div class="card">
      <Progress label={t("engine.downloading")} share={engine.value.progress} />
      <p class="soft">{t("engine.once")}</p>
    </div>
  );
}

function EngineStopped({ cause }: { cause: Cause }) {
  return (
    <>
      <Notice warning>{t(`problem.${cause}`)}</Notice>
      <Button icon={RefreshCw} onClick={() => void startEngine()}>
        {t("action.retry")}
      </Button>
    </>
  );
}
