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

/** Takes a picture as strips of RGBA rows, top first. */
export class BilinearResizer {
  private readonly columns: number;
  private readonly across: Taps[];
  private readonly down: Taps[];
  /** Pillow 13 shrinks a tall picture's height first. The order changes the rounding. */
  private readonly heightFirst: boolean;
  /** The reduced rows. Unless the height comes first, they have the final width already. */
  private readonly kept: Uint8Array;
  private readonly keptRowBytes: number;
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
    this.keptRowBytes = 3 * (this.heightFirst ? this.columns : size);
    this.kept = new Uint8Array(rows * this.keptRowBytes);
  }

  /** Every strip but the last must have a multiple of `reduction` rows. */
  add(rgba: Uint8ClampedArray<ArrayBuffer>): void {
    const { width, reduction } = this;
    const pixels = new Uint32Array(rgba.buffer, rgba.byteOffset, rgba.length / 4);
    const row = new Uint8Array(this.columns * 3);
    for (let start = 0; start < pixels.length; start += width * reduction) {
      averageBlocks(pixels.subarray(start, start + width * reduction), width, reduction, row);
      if (this.heightFirst) this.kept.set(row, this.filled);
      else resampleLine(row, 0, this.kept, this.filled, 3, this.across);
      this.filled += this.keptRowBytes;
    }
  }

  /** RGB bytes, `size` square. */
  finish(): Uint8Array {
    const { size, keptRowBytes: step } = this;
    const short = new Uint8Array(size * step);
    for (let x = 0; x < step; x += 3) resampleLine(this.kept, x, short, x, step, this.down);
    if (!this.heightFirst) return short;
    const square = new Uint8Array(size * size * 3);
    for (let y = 0; y < size; y++)
      resampleLine(short, y * step, square, y * size * 3, 3, this.across);
    return square;
  }
}

interface Taps {
  first: number;
  weights: Int32Array;
}

/** A bilinear filter, widened by the scale so that it antialiases. */
function bilinearTaps(from: number, to: number): Taps[] {
  const scale = from / to;
  const support = Math.max(scale, 1);
  return Array.from({ length: to }, (_, index) => {
    const centre = (index + 0.5) * scale;
    const first = Math.max(0, Math.trunc(centre - support + 0.5));
    const end = Math.min(from, Math.trunc(centre + support + 0.5));
    const raw = Array.from({ length: end - first }, (_, tap) =>
      Math.max(0, 1 - Math.abs((first + tap - centre + 0.5) / support)),
    );
    const total = raw.reduce((sum, weight) => sum + weight, 0);
    return { first, weights: Int32Array.from(raw, (weight) => (weight / total) * PRECISION + 0.5) };
  });
}

/** Resample one line of RGB pixels that lie `step` bytes apart. */
function resampleLine(
  source: Uint8Array,
  sourceStart: number,
  target: Uint8Array,
  targetStart: number,
  step: number,
  taps: Taps[],
): void {
  let out = targetStart;
  for (const { first, weights } of taps) {
    let red = PRECISION / 2;
    let green = red;
    let blue = red;
    for (let tap = 0, at = sourceStart + first * step; tap < weights.length; tap++, at += step) {
      const weight = weights[tap] as number;
      red += (source[at] as number) * weight;
      green += (source[at + 1] as number) * weight;
      blue += (source[at + 2] as number) * weight;
    }
    target[out] = Math.min(255, red >> 22);
    target[out + 1] = Math.min(255, green >> 22);
    target[out + 2] = Math.min(255, blue >> 22);
    out += step;
  }
}

/** One RGB row from the means of square blocks, as a JPEG decoded at a reduced scale has. */
function averageBlocks(band: Uint32Array, width: number, side: number, row: Uint8Array): void {
  const height = band.length / width;
  for (let left = 0, out = 0; left < width; left += side, out += 3) {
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
    row[out] = (redAndBlue & 0xffff) / count + 0.5;
    row[out + 1] = (green >> 8) / count + 0.5;
    row[out + 2] = (redAndBlue >> 16) / count + 0.5;
  }
}
