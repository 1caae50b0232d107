/** Decodes a file into the model's input and a small JPEG to store. */

import { ScreeningError } from "./errors";
import { hasGreyPadding, type ImageHeader, readImageHeader } from "./image-header";
import { BilinearResizer, jpegScaleFactor } from "./resize";

const STRIP_ROWS = 64; // iPhones refuse a canvas of more than 16 MP.
const STORED_JPEG_MAX_BYTES = 320_000;
const STORED_JPEG_MAX_SIDE = 1600;
/** Long side and JPEG quality, tried in turn until the copy is small enough. */
const STORED_JPEG_SETTINGS = [
  [STORED_JPEG_MAX_SIDE, 0.82],
  [STORED_JPEG_MAX_SIDE, 0.65],
  [1200, 0.6],
  [900, 0.55],
  [640, 0.5],
] as const;

interface Decoded {
  /** RGB bytes, stretched to the model's input size. */
  pixels: Uint8Array;
  /** Of the original. */
  shortSide: number;
  /** Upright, and about 300 KB at most. It is drawn afresh, so it has no EXIF. */
  jpeg: ArrayBuffer;
}

export async function decode(file: Blob, size: number) {
  const header = await readImageHeader(file);
  const reduced = await decodeReduced(file, header, size).catch(() => undefined);
  const { jpeg, pixels, shortSide } = reduced ?? (await decodeFullSize(file, header, size));
  const truncated = header.type === "jpg" && hasGreyPadding(pixels, size);
  return { jpeg, input: { pixels, size, shortSide, truncated } };
}

/**
 * A large JPEG decoded at a fraction of its size, as Python does. It is quicker, needs little
 * memory and gives the same pixels. Safari cannot do it.
 */
async function decodeReduced(file: Blob, header: ImageHeader, size: number) {
  const { type, width, height } = header;
  const reduction = jpegScaleFactor(Math.min(width, height), size * 1.5);
  if (type !== "jpg" || reduction === 1 || typeof ImageDecoder === "undefined") return undefined;
  const [small, medium] = await Promise.all([
    decodeAtScale(file, header, reduction),
    decodeAtScale(file, header, jpegScaleFactor(Math.max(width, height), STORED_JPEG_MAX_SIDE)),
  ]);
  try {
    const pixels = resizeBitmap(small, size, 1);
    return { pixels, shortSide: Math.min(width, height), jpeg: await encodeStoredJpeg(medium) };
  } finally {
    small.close();
    medium.close();
  }
}

async function decodeAtScale(
  file: Blob,
  header: ImageHeader,
  reduction: number,
): Promise<ImageBitmap> {
  if (reduction === 1) return createImageBitmap(file);
  const desiredWidth = Math.ceil(header.width / reduction);
  const desiredHeight = Math.ceil(header.height / reduction);
  const data = header.bytes;
  const decoder = new ImageDecoder({ data, type: "image/jpeg", desiredWidth, desiredHeight });
  const { image } = await decoder.decode().finally(() => decoder.close());
  try {
    // The desired size is only a hint, and a browser whose frames have no rotation may ignore EXIF.
    // Chromium drops the rotation of a YUV frame.
    const granted = image.codedWidth === desiredWidth && image.codedHeight === desiredHeight;
    const upright = "rotation" in image && /^(BGR|RGB)/.test(image.format ?? "");
    if (!granted || !upright) throw new Error("not decoded as asked");
    return await createImageBitmap(image);
  } finally {
    image.close();
  }
}

async function decodeFullSize(file: Blob, { type }: ImageHeader, size: number): Promise<Decoded> {
  const bitmap = await createImageBitmap(file).catch(() => {
    throw new ScreeningError(({ heic: "heic", tiff: "not_photo" } as const)[type] ?? "damaged");
  });
  try {
    const shortSide = Math.min(bitmap.width, bitmap.height);
    const pixels = resizeBitmap(
      bitmap,
      size,
      type === "jpg" ? jpegScaleFactor(shortSide, size * 1.5) : 1,
    );
    return { pixels, shortSide, jpeg: await encodeStoredJpeg(bitmap) };
  } finally {
    bitmap.close();
  }
}

function resizeBitmap(bitmap: ImageBitmap, size: number, reduction: number): Uint8Array {
  const { width, height } = bitmap;
  const resizer = new BilinearResizer(width, height, size, reduction);
  const strip = whiteCanvas(width, STRIP_ROWS);
  for (let top = 0; top < height; top += STRIP_ROWS) {
    strip.fillRect(0, 0, width, STRIP_ROWS);
    strip.drawImage(bitmap, 0, -top);
    resizer.add(strip.getImageData(0, 0, width, Math.min(STRIP_ROWS, height - top)).data);
  }
  return resizer.finish();
}

async function encodeStoredJpeg(bitmap: ImageBitmap): Promise<ArrayBuffer> {
  let source: ImageBitmap | OffscreenCanvas = bitmap;
  let jpeg = new Blob();
  for (const [longSide, quality] of STORED_JPEG_SETTINGS) {
    const scale: number = Math.min(1, longSide / Math.max(source.width, source.height));
    const context = whiteCanvas(Math.ceil(source.width * scale), Math.ceil(source.height * scale));
    context.imageSmoothingQuality = scale < 0.5 ? "medium" : "low";
    context.drawImage(source, 0, 0, context.canvas.width, context.canvas.height);
    source = context.canvas;
    jpeg = await context.canvas.convertToBlob({ type: "image/jpeg", quality });
    if (jpeg.size <= STORED_JPEG_MAX_BYTES) break;
  }
  return jpeg.arrayBuffer();
}

/** Anything transparent is laid over white, as in Python. */
function whiteCanvas(width: number, height: number): OffscreenCanvasRenderingContext2D {
  const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
  if (!context) throw new ScreeningError("failed");
  context.fillStyle = "#fff";
  context.fillRect(0, 0, width, height);
  return context;
}
