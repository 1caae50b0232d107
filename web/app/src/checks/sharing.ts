/** Taking checks off the phone: one through the share sheet, or all as a file. */

import { strToU8 } from "fflate";
import { release } from "../screening/engine";
import { blankCanvas, drawEvidence } from "../screening/heatmap";
import { save, saveArchive } from "../shell/archive";
import { direction, t } from "../shell/language";
import { type Check, outcome, type Photo } from "./check";
import { jpegOf, photoFiles } from "./history";
import { toCsv } from "./spreadsheet";
import { partName, photoTitle, qualifiers, summary, title } from "./words";

const PICTURE_WIDTH = 900;
const CAPTION_HEIGHT = 180;

/** Where the browser has no share sheet, the pictures are saved as files. */
export async function share(check: Check): Promise<"shared" | "saved"> {
  const files = await Promise.all(check.photos.map((photo, at) => captioned(check, photo, at)));
  const text = summary(check);
  const data = [{ text, files }, { text }].find((choice) => navigator.canShare?.(choice));
  try {
    if (data) return await navigator.share(data).then(() => "shared");
  } catch (error) {
    if ((error as Error).name === "AbortError") return "shared"; // The user closed the sheet.
  }
  for (const file of [...files, new File([text], "herdlens.txt")]) save(file);
  return "saved";
}

export async function exportHistory(checks: Check[]): Promise<void> {
  const photos = await photoFiles(checks.flatMap((check) => check.photos));
  saveArchive("herdlens-history", { checks }, { "history.csv": strToU8(toCsv(checks)), ...photos });
}

/** The heatmap with the whole check's result under it, since some apps drop a picture's text. */
async function captioned(check: Check, photo: Photo, index: number): Promise<File> {
  const bitmap = await createImageBitmap(new Blob([await jpegOf(photo.id)]));
  const height = Math.ceil(Math.min(2, bitmap.height / bitmap.width) * PICTURE_WIDTH);
  const pen = blankCanvas(PICTURE_WIDTH, height + CAPTION_HEIGHT);
  pen.drawImage(bitmap, 0, 0, PICTURE_WIDTH, height);
  bitmap.close();
  if (release.value) drawEvidence(pen, photo.evidence, release.value.model.heatmap_scale, height);

  pen.fillStyle = "#fff";
  pen.fillRect(0, height, PICTURE_WIDTH, CAPTION_HEIGHT);
  Object.assign(pen, { fillStyle: "#111", textAlign: "center", direction: direction.value });
  const write = (text: string, font: string, down: number) => {
    pen.font = `${font} sans-serif`;
    pen.fillText(text, PICTURE_WIDTH / 2, height + down, PICTURE_WIDTH - 40);
  };
  const ofPhoto = check.kind === "animal" ? [`${partName(photo)}: ${photoTitle(photo)}`] : [];
  write(title(outcome(check)), "bold 38px", 55);
  write([...qualifiers(check), ...ofPhoto].join(" · "), "26px", 105);
  write(`herdlens · ${t("result.not_diagnosis")}`, "26px", 155);
  const jpeg = await new Promise<Blob | null>((done) =>
    pen.canvas.toBlob(done, "image/jpeg", 0.85),
  );
  return new File([jpeg ?? ""], `herdlens-${index + 1}.jpg`, { type: "image/jpeg" });
}
