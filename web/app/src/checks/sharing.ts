/** Taking checks off the phone: one through the share sheet, or all as a file. */

import { strToU8 } from "fflate";
import { downloadFile, downloadZip } from "../platform/download";
import { direction, t } from "../platform/i18n";
import { createCanvasContext, drawEvidence } from "../screening/heatmap";
import { release } from "../screening/worker-client";
import { type Check, outcome, type Photo } from "./check";
import { loadJpeg, photoZipEntries } from "./check-store";
import { partName, photoTitle, resultDetails, summaryText, title } from "./result-text";
import { toCsv } from "./spreadsheet";

const PICTURE_WIDTH = 900;
const CAPTION_HEIGHT = 180;

/** Where the browser has no share sheet, the pictures are saved as files. */
export async function shareCheck(check: Check): Promise<"shared" | "saved"> {
  const files = await Promise.all(
    check.photos.map((photo, at) => renderCaptionedHeatmap(check, photo, at)),
  );
  const text = summaryText(check);
  const data = [{ text, files }, { text }].find((choice) => navigator.canShare?.(choice));
  try {
    if (data) return await navigator.share(data).then(() => "shared");
  } catch (error) {
    if ((error as Error).name === "AbortError") return "shared"; // The user closed the sheet.
  }
  for (const file of [...files, new File([text], "herdlens.txt")]) downloadFile(file);
  return "saved";
}

export async function exportHistory(checks: Check[]): Promise<void> {
  const photos = await photoZipEntries(checks.flatMap((check) => check.photos));
  downloadZip("herdlens-history", { checks }, { "history.csv": strToU8(toCsv(checks)), ...photos });
}

/** The heatmap with the whole check's result under it, since some apps drop a picture's text. */
async function renderCaptionedHeatmap(check: Check, photo: Photo, index: number): Promise<File> {
  const bitmap = await createImageBitmap(new Blob([await loadJpeg(photo.id)]));
  const height = Math.ceil(Math.min(2, bitmap.height / bitmap.width) * PICTURE_WIDTH);
  const context = createCanvasContext(PICTURE_WIDTH, height + CAPTION_HEIGHT);
  context.drawImage(bitmap, 0, 0, PICTURE_WIDTH, height);
  bitmap.close();
  if (release.value)
    drawEvidence(context, photo.evidence, release.value.model.heatmap_scale, height);

  context.fillStyle = "#fff";
  context.fillRect(0, height, PICTURE_WIDTH, CAPTION_HEIGHT);
  Object.assign(context, { fillStyle: "#111", textAlign: "center", direction: direction.value });
  const drawLine = (text: string, font: string, offsetY: number) => {
    context.font = `${font} sans-serif`;
    context.fillText(text, PICTURE_WIDTH / 2, height + offsetY, PICTURE_WIDTH - 40);
  };
  const ofPhoto = check.kind === "animal" ? [`${partName(photo)}: ${photoTitle(photo)}`] : [];
  drawLine(title(outcome(check)), "bold 38px", 55);
  drawLine([...resultDetails(check), ...ofPhoto].join(" · "), "26px", 105);
  drawLine(`herdlens · ${t("result.not_diagnosis")}`, "26px", 155);
  const jpeg = await new Promise<Blob | null>((done) =>
    context.canvas.toBlob(done, "image/jpeg", 0.85),
  );
  return new File([jpeg ?? ""], `herdlens-${index + 1}.jpg`, { type: "image/jpeg" });
}
