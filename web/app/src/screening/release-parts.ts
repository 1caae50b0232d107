/** Downloads a release's large files, which come in parts so that a download can resume. */

import { ScreeningError } from "./errors";
import type { ReleaseManifest } from "./release-manifest";

const FIRST_RETRY_MS = 5_000;
const MAX_RETRY_MS = 5 * 60_000;

/** The service worker stores each part that passes through it, but a page may have none. */
const downloaded = new Map<string, Blob>();

export const forgetParts = () => downloaded.clear();

export const joinParts = (parts: string[]) =>
  new Blob(parts.map((part) => downloaded.get(part) as Blob));

/** Whether these parts can all be had with no signal. */
export async function hasParts(parts: string[]): Promise<boolean> {
  for (const part of parts) {
    const stored = () => globalThis.caches?.match(part).catch(() => undefined);
    if (!downloaded.has(part) && !(await stored())) return false;
  }
  return true;
}

/** Fetch the missing parts one at a time, and check each one's hash. */
export async function downloadParts(
  { integrity }: ReleaseManifest,
  parts: string[],
  onProgress?: (fraction: number) => void,
): Promise<void> {
  for (const [index, part] of parts.entries()) {
    if (downloaded.has(part)) continue;
    try {
      downloaded.set(part, await (await fetch(part, { integrity: integrity[part] })).blob());
    } catch {
      throw new ScreeningError("download"); // An error page has the wrong hash too.
    }
    onProgress?.((index + 1) / parts.length);
  }
}

export interface DownloadState {
  progress: number;
  stalled: boolean;
}

/** Download until it is done. After a failure, wait for a signal or else back off. */
export async function downloadPartsWithRetry(
  release: ReleaseManifest,
  parts: string[],
  onChange: (state: DownloadState) => void,
): Promise<void> {
  let progress = 0;
  let retryMs = FIRST_RETRY_MS;
  onChange({ progress, stalled: false });
  for (;;) {
    try {
      return await downloadParts(release, parts, (fraction) => {
        [progress, retryMs] = [fraction, FIRST_RETRY_MS];
        onChange({ progress, stalled: false });
      });
    } catch {
      onChange({ progress, stalled: true });
      await untilOnlineOrTimeout(retryMs);
      retryMs = Math.min(2 * retryMs, MAX_RETRY_MS);
    }
  }
}

function untilOnlineOrTimeout(milliseconds: number): Promise<unknown> {
  return new Promise((resolve) => {
    const signal = AbortSignal.timeout(milliseconds);
    signal.addEventListener("abort", resolve);
    addEventListener("online", resolve, { signal });
  });
}
