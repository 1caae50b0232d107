/** A stored photo, with or without the model's evidence over it. */

import { useEffect, useRef, useState } from "preact/hooks";
import type { Photo } from "../checks/check";
import { loadJpeg } from "../checks/check-store";
import { partName } from "../checks/result-text";
import { t } from "../platform/i18n";
import { drawEvidence } from "../screening/heatmap";
import { release } from "../screening/worker-client";
import { Checkbox } from "./controls";

/** Out of 255. Weaker evidence is invisible on the heatmap's colour scale. */
const MIN_VISIBLE_EVIDENCE = 50;

export function StoredImage({ id, alt }: { id: string; alt: string }) {
  const [url, setUrl] = useState<string>();
  useEffect(() => {
    const made = loadJpeg(id).then((jpeg) =>
      URL.createObjectURL(new Blob([jpeg], { type: "image/jpeg" })),
    );
    made.then(setUrl, console.warn);
    return () => void made.then(URL.revokeObjectURL, () => undefined);
  }, [id]);
  return <img src={url} alt={alt} />;
}

export function Heatmap({ photo }: { photo: Photo }) {
  const overlay = useRef<HTMLCanvasElement>(null);
  const [shown, setShown] = useState(true);
  const scale = release.value?.model.heatmap_scale;
  const { evidence } = photo;
  const visible = evidence.levels.some((level) => level >= MIN_VISIBLE_EVIDENCE);
  useEffect(() => {
    const context = overlay.current?.getContext("2d");
    if (!context || !scale) return;
    context.clearRect(0, 0, context.canvas.width, context.canvas.height);
    drawEvidence(context, evidence, scale);
  }, [evidence, scale]);
  return (
    <div class="picture">
      <div class="backdrop">
        <div class="layers">
          <StoredImage id={photo.id} alt={partName(photo)} />
          {visible && <canvas ref={overlay} width={384} height={384} hidden={!shown} />}
        </div>
      </div>
      {visible && (
        <Checkbox label={t("result.heatmap")} checked={shown} onChange={() => setShown(!shown)} />
      )}
    </div>
  );
}
