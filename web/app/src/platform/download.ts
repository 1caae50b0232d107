/** Saving files through the browser's downloads. */

import { strToU8, zipSync } from "fflate";
import { now, today } from "./timestamps";

const VERSION = 1;

/** Save a ZIP of `herdlens.json`, which names the format and its version, and other files. */
export function downloadZip(
  format: "herdlens-history" | "herdlens-outbox",
  contents: object,
  files: Record<string, Uint8Array>,
): void {
  const index = JSON.stringify(
    { format, version: VERSION, exported_at: now(), ...contents },
    null,
    1,
  );
  const zip = zipSync({ "herdlens.json": [strToU8(index), { level: 6 }], ...files }, { level: 0 });
  downloadFile(
    new File([zip as Uint8Array<ArrayBuffer>], `${format}-${today()}.zip`, {
      type: "application/zip",
    }),
  );
}

export function downloadFile(file: File): void {
  const href = URL.createObjectURL(file);
  Object.assign(document.createElement("a"), { href, download: file.name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
