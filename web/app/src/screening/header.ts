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

/** Browsers fill in a JPEG that was cut short, and half a photo must not clear an animal. */
function reachesEndMarker(jpeg: Uint8Array): boolean {
  const byte = (at: number) => jpeg[at] ?? 0;
  /** In a progressive JPEG, the component of brightness, until its last scan has been seen. */
  let awaited: number | undefined;
  for (let at = jpeg.indexOf(0xff, 2); at >= 0; at = jpeg.indexOf(0xff, at + 1)) {
    const marker = byte(at + 1);
    if (marker === 0xd9) return awaited === undefined;
    if (marker === 0xc2) awaited = byte(at + 10);
    const lastBit = byte(at + 8) === 63 && byte(at + 9) % 16 === 0;
    if (marker === 0xda && byte(at + 4) === 1 && byte(at + 5) === awaited && lastBit) {
      awaited = undefined;
    }
    // Step over a segment, which may hold a thumbnail with markers of its own.
    const hasLength = marker >= 0xc0 && marker < 0xff && (marker < 0xd0 || marker > 0xd9);
    if (hasLength) at += 1 + byte(at + 2) * 256 + byte(at + 3);
  }
  return false;
}

/** After an early end marker the decoder paints grey: one edge is flat, and the opposite is not. */
export function endsInGrey(pixels: Uint8Array, size: number): boolean {
  const isGrey = (first: number, stride: number) =>
    Array.from({ length: size }, (_, n) => 3 * (first + n * stride)).every((at) =>
      pixels.subarray(at, at + 3).every((level) => level === 127 || level === 128),
    );
  const last = size - 1;
  return isGrey(0, 1) !== isGrey(last * size, 1) || isGrey(0, size) !== isGrey(last, size);
}
