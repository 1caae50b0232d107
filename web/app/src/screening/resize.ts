/**
 * The resize that every model expects, in the arithmetic of Python's decoder.
 *
 * A canvas could scale the photo in one call, but browsers filter differently and some alias.
 */

const PRECISION = 2 ** 22; // Pillow's fixed point.

/** The most that a JPEG can be reduced by in decoding, so that `side` stays `atLeast` long. */
export function jpegScaleFactor(side: number, atLeast: number): number {
  return [8, 4, 2].find((factor) => side >= factor * Math.floor(atLeast)) ?? 1;
}

/** Takes a picture as strips of RGBA rows, top first. It holds each pixel as one 32-bit word. */
export class BilinearResizer {
  private readonly columns: number;
  private readonly across: Taps;
  private readonly down: Taps;
  /** Pillow 13 shrinks a tall picture's height first. The order changes the rounding. */
  private readonly heightFirst: boolean;
  /** The reduced rows. Unless the height comes first, they have the final width already. */
  private readonly kept: Uint32Array;
  private readonly keptWidth: number;
  private filled = 0;

  constructor(
    private readonly width: number,
    height: number,
    private readonly size: number,
    private readonly reduction: number,
  ) {
    const rows = Math.ceil(height / reduction);
    this.columns = Math.ceil(width / reduction);
    this.across = bilinearTaps(this.columns, size);
    this.down = bilinearTaps(rows, size);
    this.heightFirst = rows - size > 2 * Math.max(0, this.columns - size);
    this.keptWidth = this.heightFirst ? this.columns : size;
    this.kept = new Uint32Array(rows * this.keptWidth);
  }

  /** Every strip but the last must have a multiple of `reduction` rows. */
  add(rgba: Uint8ClampedArray<ArrayBuffer>): void {
    const { width, reduction } = this;
    const pixels = new Uint32Array(rgba.buffer, rgba.byteOffset, rgba.length / 4);
    const means = new Uint32Array(this.columns);
    for (let start = 0; start < pixels.length; start += width * reduction) {
      const band = pixels.subarray(start, start + width * reduction);
      const row = reduction === 1 ? band : averageBlocks(band, width, reduction, means);
      if (this.heightFirst) this.kept.set(row, this.filled);
      else resampleLine(row, 0, this.kept, this.filled, 1, this.across);
      this.filled += this.keptWidth;
    }
  }

  /** RGB bytes, `size` square. */
  finish(): Uint8Array {
    const { size, keptWidth: step } = this;
    const short = new Uint32Array(size * step);
    for (let x = 0; x < step; x++) resampleLine(this.kept, x, short, x, step, this.down);
    if (!this.heightFirst) return toRgb(short);
    const square = new Uint32Array(size * size);
    for (let y = 0; y < size; y++) resampleLine(short, y * step, square, y * size, 1, this.across);
    return toRgb(square);
  }
}

/** For each output pixel, its first input pixel and `count` weights. Those that it does not need are 0. */
interface Taps {
  firsts: Int32Array;
  weights: Int32Array;
  count: number;
}

/** A bilinear filter, widened by the scale so that it antialiases. */
function bilinearTaps(from: number, to: number): Taps {
  const scale = from / to;
  const support = Math.max(scale, 1);
  const count = Math.min(from, Math.ceil(2 * support));
  const taps = { firsts: new Int32Array(to), weights: new Int32Array(to * count), count };
  for (let index = 0; index < to; index++) {
    const centre = (index + 0.5) * scale;
    const first = Math.min(from - count, Math.max(0, Math.trunc(centre - support + 0.5)));
    const raw = Array.from({ length: count }, (_, tap) =>
      Math.max(0, 1 - Math.abs((first + tap - centre + 0.5) / support)),
    );
    const total = raw.reduce((sum, weight) => sum + weight, 0);
    taps.firsts[index] = first;
    taps.weights.set(
      raw.map((weight) => (weight / total) * PRECISION + 0.5),
      index * count,
    );
  }
  return taps;
}

/** Resample one line of pixels that lie `step` apart. */
function resampleLine(
  source: Uint32Array,
  sourceStart: number,
  target: Uint32Array,
  targetStart: number,
  step: number,
  { firsts, weights, count }: Taps,
): void {
  for (let index = 0, tap = 0; index < firsts.length; index++) {
    let red = PRECISION >> 1;
    let green = red;
    let blue = red;
    let at = sourceStart + (firsts[index] as number) * step;
    for (const end = tap + count; tap < end; tap++, at += step) {
      const weight = weights[tap] as number;
      const pixel = source[at] as number;
      red = (red + Math.imul(pixel & 255, weight)) | 0;
      green = (green + Math.imul((pixel >> 8) & 255, weight)) | 0;
      blue = (blue + Math.imul((pixel >> 16) & 255, weight)) | 0;
    }
    target[targetStart + index * step] = toPixel(red >> 22, green >> 22, blue >> 22);
  }
}

/** One row from the means of square blocks, as a JPEG decoded at a reduced scale has. */
function averageBlocks(band: Uint32Array, width: number, side: number, row: Uint32Array) {
  const height = band.length / width;
  for (let left = 0, out = 0; left < width; left += side, out++) {
    const columns = Math.min(side, width - left);
    let redAndBlue = 0; // At most 64 values of each, so they stay in their own 16 bits.
    let green = 0;
    for (let start = left; start < band.length; start += width) {
      for (let at = start; at < start + columns; at++) {
        const pixel = band[at] as number;
        redAndBlue += pixel & 0xff00ff;
        green += pixel & 0xff00;
      }
    }
    const count = columns * height;
    row[out] = toPixel(
      (redAndBlue & 0xffff) / count + 0.5,
      (green >> 8) / count + 0.5,
      (redAndBlue >> 16) / count + 0.5,
    );
  }
  return row;
}

function toPixel(red: number, green: number, blue: number): number {
  return Math.min(255, red) | (Math.min(255, green) << 8) | (Math.min(255, blue) << 16);
}

function toRgb(pixels: Uint32Array): Uint8Array {
  const bytes = new Uint8Array(3 * pixels.length);
  for (let at = 0; at < pixels.length; at++) {
    const pixel = pixels[at] as number;
    bytes[3 * at] = pixel;
    bytes[3 * at + 1] = pixel >> 8;
    bytes[3 * at + 2] = pixel >> 16;
  }
  return bytes;
}
