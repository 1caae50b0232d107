/** From a file to the model's input, and to the copy that is kept. */

import { endsInGrey, type Header, inspect } from "./header";
import { Problem } from "./problem";
import { jpegReduction, Stretcher } from "./stretch";

const STRIP_ROWS = 64; // iPhones refuse a canvas of more than 16 MP.
const COPY_BYTES = 320_000;
const COPY_SIDE = 1600;
/** Long side and JPEG quality, tried in turn until the copy is small enough. */
const COPY_SETTINGS = [
  [COPY_SIDE, 0.82],
  [COPY_SIDE, 0.65],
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

export async function decode(file: Blob, size: number): Promise<Decoded & { cutShort: boolean }> {
  const header = await inspect(file);
  const reduced = await decodeReduced(file, header, size).catch(() => undefined);
  const decoded = reduced ?? (await decodeWhole(file, header, size));
  return { ...decoded, cutShort: header.type === "jpg" && endsInGrey(decoded.pixels, size) };
}

/**
 * A large JPEG decoded at a fraction of its size, as Python does. It is quicker, needs little
 * memory and gives the same pixels. Safari cannot do it.
 */
async function decodeReduced(file: Blob, header: Header, size: number) {
  const { type, width, height } = header;
  const reduction = jpegReduction(Math.min(width, height), size * 1.5);
  if (type !== "jpg" || reduction === 1 || typeof ImageDecoder === "undefined") return undefined;
  const [small, medium] = await Promise.all([
    decodeAtScale(file, header, reduction),
    decodeAtScale(file, header, jpegReduction(Math.max(width, height), COPY_SIDE)),
  ]);
  try {
    const pixels = stretch(small, size, 1);
    return { pixels, shortSide: Math.min(width, height), jpeg: await smallCopy(medium) };
  } finally {
    small.close();
    medium.close();
  }
}

async function decodeAtScale(file: Blob, header: Header, reduction: number): Promise<ImageBitmap> {
  if (reduction === 1) return createImageBitmap(file);
  const desiredWidth = Math.ceil(header.width / reduction);
  const desiredHeight = Math.ceil(header.height / reduction);
  const data = await file.arrayBuffer();
  const decoder = new ImageDecoder({ data, type: "image/jpeg", desiredWidth, desiredHeight });
  const { image } = await decoder.decode().finally(() => decoder.close());
  try {
    // The size is only a wish, and a browser whose frames have no rotation may ignore EXIF.
    // Chromium drops the rotation of a YUV frame.
    const granted = image.codedWidth === desiredWidth && image.codedHeight === desiredHeight;
    const upright = "rotation" in image && /^(BGR|RGB)/.test(image.format ?? "");
    if (!granted || !upright) throw new Error("not decoded as asked");
    return await createImageBitmap(image);
  } finally {
    image.close();
  }
}

async function decodeWhole(file: Blob, { type }: Header, size: number): Promise<Decoded> {
  const bitmap = await createImageBitmap(file).catch(() => {
    throw new Problem(({ heic: "heic", tiff: "not_photo" } as const)[type] ?? "damaged");
  });
  try {
    const shortSide = Math.min(bitmap.width, bitmap.height);
    const pixels = stretch(bitmap, size, type === "jpg" ? jpegReduction(shortSide, size * 1.5) : 1);
    return { pixels, shortSide, jpeg: await smallCopy(bitmap) };
  } finally {
    bitmap.close();
  }
}

function stretch(bitmap: ImageBitmap, size: number, reduction: number): Uint8Array {
  const { width, height } = bitmap;
  const stretcher = new Stretcher(width, height, size, reduction);
  const strip = whiteCanvas(width, STRIP_ROWS);
  for (let top = 0; top < height; top += STRIP_ROWS) {
    strip.fillRect(0, 0, width, STRIP_ROWS);
    strip.drawImage(bitmap, 0, -top);
    stretcher.add(strip.getImageData(0, 0, width, Math.min(STRIP_ROWS, height - top)).data);
  }
  return stretcher.finish();
}

async function smallCopy(bitmap: ImageBitmap): Promise<ArrayBuffer> {
  let source: ImageBitmap | OffscreenCanvas = bitmap;
  let jpeg = new Blob();
  for (const [longSide, quality] of COPY_SETTINGS) {
    const scale: number = Math.min(1, longSide / Math.max(source.width, source.height));
    const pen = whiteCanvas(Math.ceil(source.width * scale), Math.ceil(source.height * scale));
    pen.imageSmoothingQuality = scale < 0.5 ? "medium" : "low";
    pen.drawImage(source, 0, 0, pen.canvas.width, pen.canvas.height);
    source = pen.canvas;
    jpeg = await pen.canvas.convertToBlob({ type: "image/jpeg", quality });
    if (jpeg.size <= COPY_BYTES) break;
  }
  return jpeg.arrayBuffer();
}

/** Anything transparent is laid over white, as in Python. */
function whiteCanvas(width: number, height: number): OffscreenCanvasRenderingContext2D {
  const pen = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
  if (!pen) throw new Problem("failed");
  pen.fillStyle = "#fff";
  pen.fillRect(0, 0, width, height);
  return pen;
}
