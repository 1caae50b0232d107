/** Checks a file's format, size and completeness before it is decoded. */

import { imageMeta } from "image-meta";
import { ScreeningError } from "./errors";

const MAX_FILE_BYTES = 100e6;
const MAX_PIXELS = 9280 * 6944; // Cameras sold as 64 MP save a little more than that.
const FORMATS = ["jpg", "png", "webp", "heic", "avif", "bmp", "tiff"];

export interface ImageHeader {
  type: string;
  /** Before any EXIF rotation, and 0 if unknown. */
  width: number;
  height: number;
  /** The whole file, so that it is read only once. */
  bytes: Uint8Array;
}

/** The file's format and size, or a `ScreeningError` that says why it cannot be screened. */
export async function readImageHeader(file: Blob): Promise<ImageHeader> {
  if (file.size > MAX_FILE_BYTES) throw new ScreeningError("too_large");
  let bytes: Uint8Array;
  try {
    bytes = new Uint8Array(await file.arrayBuffer());
  } catch {
    throw new ScreeningError("damaged"); // Such as a gallery's photo that is still in the cloud.
  }
  const { type = "", width = 0, height = 0 } = parseHeader(bytes);
  if (!FORMATS.includes(type)) throw new ScreeningError("not_photo");
  if (width * height > MAX_PIXELS) throw new ScreeningError("too_large");
  if (type === "jpg" && !reachesEndMarker(bytes)) throw new ScreeningError("damaged");
  return { type, width, height, bytes };
}

function parseHeader(bytes: Uint8Array): Partial<ImageHeader> {
  try {
    return imageMeta(bytes);
  } catch {
    // The library also gives up on damaged EXIF, which browsers ignore.
    if (bytes[0] === 0xff && bytes[1] === 0xd8) return { type: "jpg" };
    throw new ScreeningError("not_photo");
  }
}

/** Browsers fill in a JPEG that was cut short, and half a photo must not clear an animal. */
function reachesEndMarker(jpeg: Uint8Array): boolean {
  const byte = (at: number) => jpeg[at] ?? 0;
  /** In a progressive JPEG, the luma component, until its last scan has been seen. */
  let pendingLumaComponent: number | undefined;
  for (let at = jpeg.indexOf(0xff, 2); at >= 0; at = jpeg.indexOf(0xff, at + 1)) {
    const marker = byte(at + 1);
    if (marker === 0xd9) return pendingLumaComponent === undefined;
    if (marker === 0xc2) pendingLumaComponent = byte(at + 10);
    const lastBit = byte(at + 8) === 63 && byte(at + 9) % 16 === 0;
    if (marker === 0xda && byte(at + 4) === 1 && byte(at + 5) === pendingLumaComponent && lastBit) {
      pendingLumaComponent = undefined;
    }
    // Step over a segment, which may hold a thumbnail with markers of its own.
    const hasLength = marker >= 0xc0 && marker < 0xff && (marker < 0xd0 || marker > 0xd9);
    if (hasLength) at += 1 + byte(at + 2) * 256 + byte(at + 3);
  }
  return false;
}

/** After an early end marker the decoder paints grey: one edge is flat, and the opposite is not. */
export function hasGreyPadding(pixels: Uint8Array, size: number): boolean {
  const isGrey = (first: number, stride: number) =>
    Array.from({ length: size }, (_, n) => 3 * (first + n * stride)).every((at) =>
      pixels.subarray(at, at + 3).every((level) => level === 127 || level === 128),
    );
  const last = size - 1;
  return isGrey(0, 1) !== isGrey(last * size, 1) || isGrey(0, size) !== isGrey(last, size);
}
