/** What can be known of a file before the browser spends memory on decoding it. */

import { imageMeta } from "image-meta";
import { Problem } from "./problem";

const MAX_FILE_BYTES = 100e6;
const MAX_PIXELS = 9280 * 6944; // Cameras sold as 64 MP save a little more than that.
const FORMATS = ["jpg", "png", "webp", "heic", "avif", "bmp", "tiff"];

export interface Header {
  type: string;
  /** Before any EXIF rotation, and 0 if unknown. */
  width: number;
  height: number;
}

/** The file's format and size, or a `Problem` that says why it cannot be screened. */
export async function inspect(file: Blob): Promise<Header> {
  if (file.size > MAX_FILE_BYTES) throw new Problem("too_large");
  let bytes: Uint8Array;
  try {
    bytes = new Uint8Array(await file.arrayBuffer());
  } catch {
    throw new Problem("damaged"); // Such as a gallery's photo that is still in the cloud.
  }
  const { type = "", width = 0, height = 0 } = readHeader(bytes);
  if (!FORMATS.includes(type)) throw new Problem("not_photo");
  if (width * height > MAX_PIXELS) throw new Problem("too_large");
  if (type === "jpg" && !reachesEndMarker(bytes)) throw new Problem("damaged");
  return { type, width, height };
}

function readHeader(bytes: Uint8Array): Partial<Header> {
  try {
    return imageMeta(bytes);
  } catch {
    // The library also gives up on damaged EXIF, which browsers pass over.
    if (bytes[0] === 0xff && bytes[1] === 0xd8) return { type: "jpg" };
    throw new Problem("not_photo");
  }
}

/** Some browsers fill in a JPEG that was cut short, and half a photo must not clear an animal. */
function reachesEndMarker(jpeg: Uint8Array): boolean {
  for (let at = jpeg.indexOf(0xff, 2); at >= 0; at = jpeg.indexOf(0xff, at + 1)) {
    const marker = jpeg[at + 1] ?? 0;
    if (marker === 0xd9) return true;
    // Step over an application segment, which may hold a thumbnail with a marker of its own.
    if (marker >= 0xe0 && marker <= 0xef) at += 1 + (jpeg[at + 2] ?? 0) * 256 + (jpeg[at + 3] ?? 0);
  }
  return false;
}
