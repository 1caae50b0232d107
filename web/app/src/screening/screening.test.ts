import { createHash } from "node:crypto";
import fc from "fast-check";
import { expect, test } from "vitest";
import { ScreeningError } from "./errors";
import { readImageHeader } from "./image-header";
import { passesSelfTest } from "./model-outputs";
import { BilinearResizer } from "./resize";
import { cases } from "./resize-cases.json";

function resized(
  [width, height, size, reduction]: [number, number, number, number],
  byteAt: (index: number) => number,
) {
  const rgba = Uint8ClampedArray.from({ length: width * height * 4 }, (_, at) =>
    at % 4 === 3 ? 255 : byteAt(at - (at >> 2)),
  );
  const resizer = new BilinearResizer(width, height, size, reduction);
  const strip = width * 4 * 16;
  for (let at = 0; at < rgba.length; at += strip) resizer.add(rgba.subarray(at, at + strip));
  return resizer.finish();
}

test.for(cases)("$width x $height is resized to Python's bytes", (shared) => {
  const { width, height, size, sha256 } = shared;
  const pixels = resized([width, height, size, 1], (i) => Math.floor((i * i) / 7) % 251);
  expect(createHash("sha256").update(pixels).digest("hex").slice(0, 16)).toBe(sha256);
});

test("a flat colour stays that colour at any size and reduction", () => {
  const side = fc.integer({ min: 1, max: 70 });
  const shape = fc.tuple(side, side, fc.integer({ min: 1, max: 20 }), fc.constantFrom(1, 2, 4, 8));
  fc.assert(
    fc.property(shape, fc.uint8Array({ minLength: 3, maxLength: 3 }), (dimensions, colour) =>
      resized(dimensions, (i) => colour[i % 3] ?? 0).every((byte, i) => byte === colour[i % 3]),
    ),
  );
});

test("any bytes are either a photo's header or a named problem", async () => {
  const starts = fc.constantFrom([], [0xff, 0xd8, 0xff], [0x89, 80, 78, 71, 13, 10, 26, 10]);
  await fc.assert(
    fc.asyncProperty(starts, fc.uint8Array({ maxLength: 80 }), async (start, rest) => {
      const answer = await readImageHeader(new Blob([Uint8Array.from([...start, ...rest])])).catch(
        (e) => e,
      );
      return answer instanceof ScreeningError || ["jpg", "png", "bmp"].includes(answer.type);
    }),
  );
});

test("a thumbnail's end marker does not pass for the photo's", async () => {
  const truncated = [0xff, 0xd8, 0xff, 0xe1, 0, 6, 0xff, 0xd8, 0xff, 0xd9, 0xff, 0xda, 1, 2, 3];
  await expect(readImageHeader(new Blob([Uint8Array.from(truncated)]))).rejects.toThrow("damaged");
});

test("the self-test passes rounding, and nothing else", () => {
  const passes = (data: number[]) => passesSelfTest({ x: { data, dims: [] } }, { x: [3, 4] });
  expect(passes([3.001, 3.999])).toBe(true);
  for (const wrong of [[4, 3], [3, Number.NaN], [0, 0], [3], [3, 4, 0]]) {
    expect(passes(wrong)).toBe(false);
  }
  expect(passesSelfTest({}, { x: [1] })).toBe(false);
});
