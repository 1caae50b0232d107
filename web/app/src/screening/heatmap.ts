/** Drawing a model's evidence over the photo, on the same scale as the command line. */

import type { Screening } from "./model-outputs";

const SMOOTH_SIDE = 192;

/** Tint a canvas that already shows the whole photo in its top `height` rows. */
export function drawEvidence(
  context: CanvasRenderingContext2D,
  { columns, levels }: Screening["evidence"],
  scale: number[][],
  height = context.canvas.height,
): void {
  const rows = levels.length / columns;
  const grid = createCanvasContext(columns, rows);
  const grey = Uint8ClampedArray.from(levels.flatMap((level) => [level, level, level, 255]));
  grid.putImageData(new ImageData(grey, columns), 0, 0);

  const smooth = createCanvasContext(SMOOTH_SIDE, SMOOTH_SIDE);
  smooth.imageSmoothingQuality = "high";
  smooth.drawImage(grid.canvas, 0, 0, SMOOTH_SIDE, SMOOTH_SIDE);
  const image = smooth.getImageData(0, 0, SMOOTH_SIDE, SMOOTH_SIDE);
  const colours = Array.from({ length: 256 }, (_, level) => colourAt(level / 255, scale));
  const palette = new Uint32Array(Uint8ClampedArray.from(colours.flat()).buffer);
  const pixels = new Uint32Array(image.data.buffer);
  pixels.set(pixels.map((grey) => palette[grey & 255] ?? 0));
  smooth.putImageData(image, 0, 0);
  context.drawImage(smooth.canvas, 0, 0, context.canvas.width, height);
}

export function createCanvasContext(width: number, height: number): CanvasRenderingContext2D {
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  return canvas.getContext("2d", { willReadFrequently: true }) as CanvasRenderingContext2D;
}

function colourAt(evidence: number, scale: number[][]): number[] {
  const upper = Math.max(
    1,
    scale.findIndex(([stop = 1]) => stop >= evidence),
  );
  const [from = 0, ...low] = scale[upper - 1] ?? [];
  const [to = 1, ...high] = scale[upper] ?? [];
  const share = (evidence - from) / (to - from);
  return low.map((band, index) => band + share * ((high[index] ?? 0) - band));
}
