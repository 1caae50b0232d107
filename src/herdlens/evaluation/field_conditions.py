"""Field conditions, simulated. Each scales with the picture, so its size does not matter."""

import io
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageOps

#: It must not change the picture that it is given, which the other conditions get too.
Condition = Callable[[Image.Image, np.random.Generator], Image.Image]

#: Conditions are applied to a copy with at most this long side.
SIZE = 640
#: The condition that needs a second photo, and the width of its picture.
BESIDE_HEALTHY = "beside healthy cattle"
HERD_WIDTH = 1248


def beside(photo: Image.Image, herd: Image.Image, rng: np.random.Generator) -> Image.Image:
    """The photo at a third of the width, anywhere in a picture of other cattle."""
    height = np.clip(HERD_WIDTH * herd.height / herd.width, HERD_WIDTH * 9 / 16, HERD_WIDTH)
    picture = ImageOps.fit(herd, (HERD_WIDTH, int(height)))
    scale = min(HERD_WIDTH / 3 / photo.width, picture.height / photo.height)
    inset = photo.resize([max(1, round(side * scale)) for side in photo.size])
    left, top = rng.uniform(0, 1, 2) * np.subtract(picture.size, inset.size)
    picture.paste(inset, (int(left), int(top)))
    return picture


def _blur(photo: Image.Image, rng: np.random.Generator) -> Image.Image:
    return photo.filter(ImageFilter.GaussianBlur(max(photo.size) / 100))


def _low_light(photo: Image.Image, rng: np.random.Generator) -> Image.Image:
    levels = 0.25 * np.asarray(photo) + rng.normal(0, 3, (photo.height, photo.width, 3))
    return Image.fromarray(levels.round().clip(0, 255).astype(np.uint8))


def _low_resolution(photo: Image.Image, rng: np.random.Generator) -> Image.Image:
    # Enlarged again, as a digital zoom does, so that the size in the header gives nothing away.
    return _within(photo, 80).resize(photo.size, Image.Resampling.BICUBIC)


def _jpeg_damage(photo: Image.Image, rng: np.random.Generator) -> Image.Image:
    saved = io.BytesIO()
    _within(photo, 320).save(saved, "JPEG", quality=10)
    return Image.open(saved).resize(photo.size, Image.Resampling.BICUBIC)


def _rotation(photo: Image.Image, rng: np.random.Generator) -> Image.Image:
    degrees = float(rng.choice([-1, 1]) * rng.uniform(20, 90))
    return photo.rotate(degrees, Image.Resampling.BICUBIC, fillcolor=(124, 116, 104))


def _mud(photo: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Brown splashes over about a fifth of the picture."""
    mask = Image.new("L", photo.size)
    pen, unit = ImageDraw.Draw(mask), (photo.width * photo.height) ** 0.5
    for centre in rng.uniform(0.15, 0.85, (9, 2)) * photo.size:
        for x, y in centre + rng.normal(0, 0.04 * unit, (12, 2)):
            pen.circle((x, y), rng.uniform(0.01, 0.05) * unit, fill=240)
    shades = rng.normal(1, 0.15, (48, 48, 1)) * (92, 70, 48)
    mud = Image.fromarray(shades.clip(0, 255).astype(np.uint8)).resize(photo.size)
    return Image.composite(mud, photo, mask.filter(ImageFilter.GaussianBlur(unit / 200)))


def _far_away(photo: Image.Image, rng: np.random.Generator) -> Image.Image:
    """A third as wide, in a field of straw and grass."""
    shades = rng.normal(1, 0.2, (96, 96, 1)) * rng.normal((125, 120, 75), 10, (96, 96, 3))
    field = Image.fromarray(shades.clip(0, 255).astype(np.uint8)).resize(photo.size)
    small = _within(photo, max(1, max(photo.size) // 3))
    left, top = rng.uniform(0.2, 0.8, 2) * np.subtract(photo.size, small.size)
    field.paste(small, (int(left), int(top)))
    return field


def _within(photo: Image.Image, long_side: int) -> Image.Image:
    smaller = photo.copy()
    smaller.thumbnail((long_side, long_side))
    return smaller


CONDITIONS: dict[str, Condition] = {
    "blur": _blur,
    "low light": _low_light,
    "low resolution": _low_resolution,
    "JPEG damage": _jpeg_damage,
    "rotation": _rotation,
    "mud": _mud,
    "far away": _far_away,
}
