/** Getting a photo, and waiting for its result. */

import { Camera, Images, LoaderCircle, RefreshCw } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Source } from "../checks/check";
import { t } from "../platform/i18n";
import { type ErrorCode, errorCodeOf } from "../screening/errors";
import { startWorker, workerState } from "../screening/worker-client";
import { Button, Notice, Progress } from "./controls";

/** Separate buttons, since some Android choosers hide the camera when one button offers both. */
export function PhotoButtons({
  onPhoto,
}: {
  onPhoto: (file: File, source: Source) => Promise<void>;
}) {
  const [state, setState] = useState<ErrorCode | "no_photo" | "working">();
  const onFileChosen = (source: Source) => async (event: Event) => {
    const input = event.currentTarget as HTMLInputElement;
    const file = input.files?.[0];
    if (!file) return;
    setState("working");
    try {
      await onPhoto(file, source);
      setState(undefined);
    } catch (error) {
      setState(errorCodeOf(error));
    }
  };

  if (workerState.value.stage === "stopped")
    return <WorkerFailed cause={workerState.value.cause} />;
  if (state === "working") {
    return (
      <div class="working" role="status">
        <LoaderCircle />
        {t(workerState.value.stage === "ready" ? "engine.checking" : "engine.starting")}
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
          onChange={onFileChosen("camera")}
          onCancel={() => setState("no_photo")} // A denied permission also fires this.
        />
      </label>
      <label class="button plain">
        <Images />
        {t("action.gallery")}
        <input type="file" accept="image/*" onChange={onFileChosen("gallery")} />
      </label>
    </>
  );
}

export function DownloadProgress() {
  if (workerState.value.stage !== "downloading") return null;
  return (
    <div class="card">
      <Progress label={t("engine.downloading")} fraction={workerState.value.progress} />
      <p class="soft">{t("engine.once")}</p>
    </div>
  );
}

function WorkerFailed({ cause }: { cause: ErrorCode }) {
  return (
    <>
      <Notice warning>{t(`problem.${cause}`)}</Notice>
      <Button icon={RefreshCw} onClick={() => void startWorker()}>
        {t("action.retry")}
      </Button>
    </>
  );
}
