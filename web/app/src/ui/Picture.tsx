/** A stored photo, with or without the model's evidence over it. */

import { useEffect, useRef, useState } from "preact/hooks";
import type { Photo } from "../checks/check";
import { jpegOf } from "../checks/history";
import { partName } from "../checks/words";
import { release } from "../screening/engine";
import { drawEvidence } from "../screening/heatmap";
import { t } from "../shell/language";
import { Tick } from "./controls";

/** Of 255. Evidence that is weaker everywhere cannot be seen on the heatmap's scale. */
const VISIBLE = 50;

export function StoredImage({ id, alt }: { id: string; alt: string }) {
  const [url, setUrl] = useState<string>();
  useEffect(() => {
    const made = jpegOf(id).then((jpeg) =>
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
  useEffect(() => {
    const pen = overlay.current?.getContext("2d");
    if (!pen || !scale) return;
    pen.clearRect(0, 0, pen.canvas.width, pen.canvas.height);
    drawEvidence(pen, evidence, scale);
  }, [evidence, scale]);
  return (
    <div class="picture">
      <div class="backdrop">
        <div class="layers">
          <StoredImage id={photo.id} alt={partName(photo)} />
          <canvas ref={overlay} width={384} height={384} hidden={!shown} />
        </div>
      </div>
      {evidence.levels.some((level) => level >= VISIBLE) && (
        <Tick label={t("result.heatmap")} checked={shown} onChange={() => setShown(!shown)} />
      )}
    </div>
  );
}
