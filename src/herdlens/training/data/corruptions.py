"""Corruptions and occlusions of a square view, at random strengths, whatever its class."""

import io
import string
from collections.abc import Callable
from typing import TypeAlias

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps

from herdlens.screening.decoding.decode import stretch
from herdlens.training.data.composites import feathered

#: Draws a shape on a mask of some size, and returns its colour.
_Drawing: TypeAlias = Callable[[ImageDraw.ImageDraw, int, np.random.Generator], np.ndarray]

_GLOVES = ((235, 235, 230), (110, 160, 225), (70, 90, 190), (205, 155, 130), (130, 85, 60))
_SPLASHES = ((70, 55, 40), (115, 95, 65), (60, 60, 40), (150, 135, 110))


def jpeg_compress(view: Image.Image, quality: int) -> Image.Image:
    """Saved as a JPEG and read again."""
    saved = io.BytesIO()
    view.save(saved, "JPEG", quality=quality)
    return Image.open(saved)


def degrade(view: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Out of focus, shaken, tiny or heavily compressed."""
    size, kind = view.width, rng.integers(5)
    if kind == 0:
        return view.filter(ImageFilter.GaussianBlur(size * rng.uniform(0.004, 0.012)))
    if kind == 1:
        path = np.zeros((2 * round(size * rng.uniform(0.01, 0.025)) + 1,) * 2, np.float32)
        across = int(rng.integers(len(path)))
        cv2.line(path, (0, across), (len(path) - 1, len(path) - 1 - across), 1.0)
        kernel = (path if rng.random() < 0.5 else path.T) / path.sum()
        return Image.fromarray(cv2.filter2D(np.asarray(view), -1, kernel))
    if kind == 2:
        return stretch(stretch(view, round(size * rng.uniform(0.22, 0.45))), size)
    resized = stretch(view, round(size * rng.uniform(0.8, 1.5)))
    return stretch(jpeg_compress(resized, int(rng.integers(6, 25))), size)


def zoom_out(view: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Small, amid one of its own corners, its own blur, or ground of any roughness."""
    size, corner, kind = view.width, view.width // 4, rng.integers(4)
    x, y = (int(n) for n in rng.integers(2, size=2) * (size - corner))
    piece = view.crop((x, y, x + corner, y + corner))
    if kind == 0:
        scene = stretch(piece, size)
    elif kind == 1:
        margins = ((0, size - corner), (0, size - corner), (0, 0))
        scene = Image.fromarray(np.pad(np.asarray(piece), margins, "symmetric"))
    elif kind == 2:
        scene = view.filter(ImageFilter.GaussianBlur(size / 10))
    else:
        scene = _noise_texture(np.asarray(piece).mean((0, 1)), rng.uniform(0, 0.3), size, rng)
    small = stretch(view, round(size * rng.uniform(0.2, 0.5)))
    # An edge that fades is less of a giveaway than a frame.
    mask = feathered(small.size, rng.uniform(-0.1, 0.2))
    left, top = rng.integers(size - small.width, size=2)
    scene.paste(small, (int(left), int(top)), mask)
    return scene


def add_border(view: Image.Image, rng: np.random.Generator) -> Image.Image:
    """With the black corners or bars that publishers' rotations and screenshots leave."""
    if rng.random() < 0.6:
        return view.rotate(rng.uniform(-30, 30), Image.Resampling.BILINEAR)
    narrowed = np.array(view.size) * rng.permutation([1, rng.uniform(0.6, 0.9)])
    return ImageOps.pad(view.resize(tuple(narrowed.astype(int))), view.size)


def add_clutter(view: Image.Image, rng: np.random.Generator) -> Image.Image:
    """With fingers, a rope or stamped text over a part of it."""
    return _occlude(view, (_fingers, _rope, _stamp)[rng.integers(3)], rng)


def add_mud(view: Image.Image, rng: np.random.Generator) -> Image.Image:
    """With mud or dung over a part of it."""
    return _occlude(view, _splashes, rng)


def _occlude(view: Image.Image, draw: _Drawing, rng: np.random.Generator) -> Image.Image:
    size, mask = view.width, Image.new("L", view.size)
    colour = draw(ImageDraw.Draw(mask), size, rng) + rng.normal(0, 10, 3)
    edge = ImageFilter.GaussianBlur(size * rng.uniform(0.001, 0.006))
    return Image.composite(_noise_texture(colour, 0.1, size, rng), view, mask.filter(edge))


def _noise_texture(
    colour: np.ndarray, spread: float, size: int, rng: np.random.Generator
) -> Image.Image:
    grain = int(rng.integers(4, 112))
    shades = rng.normal(1, spread, (grain, grain, 1)) * colour
    return stretch(Image.fromarray(shades.clip(0, 255).astype(np.uint8)), size)


def _fingers(pen: ImageDraw.ImageDraw, size: int, rng: np.random.Generator) -> np.ndarray:
    angle, width = rng.uniform(0, 2 * np.pi), size * rng.uniform(0.06, 0.11)
    out = np.array([np.cos(angle), np.sin(angle)])
    for finger in range(int(rng.integers(2, 6))):
        tip = size / 2 + out * size * rng.uniform(0.2, 0.35)
        tip += out[::-1] * (1, -1) * (finger - 1.5) * 1.15 * width
        pen.line([*tip, *(tip + out * size)], fill=255, width=round(width))
        pen.circle(tuple(tip), width / 2, fill=255)
    return np.array(_GLOVES[rng.integers(len(_GLOVES))])


def _rope(pen: ImageDraw.ImageDraw, size: int, rng: np.random.Generator) -> np.ndarray:
    along = np.linspace(0, size, 12)
    across = np.polyval(np.polyfit([0, size / 2, size], rng.uniform(0, size, 3), 2), along)
    points = np.column_stack((along, across)[:: rng.choice([1, -1])])
    width = round(size * rng.uniform(0.015, 0.04))
    pen.line(points.ravel().tolist(), fill=255, width=width, joint="curve")
    return rng.uniform(0, 255, 3)


def _splashes(pen: ImageDraw.ImageDraw, size: int, rng: np.random.Generator) -> np.ndarray:
    opacity = int(rng.integers(190, 256))
    for middle in rng.uniform(0.1 * size, 0.9 * size, (rng.integers(6, 24), 2)):
        turns = np.linspace(0, 2 * np.pi, 14, endpoint=False)
        radii = size * rng.uniform(0.02, 0.11) * rng.uniform(0.5, 1.3, len(turns))
        outline = middle + radii[:, None] * np.column_stack([np.cos(turns), np.sin(turns)])
        pen.polygon(outline.ravel().tolist(), fill=opacity)
    return np.array(_SPLASHES[rng.integers(len(_SPLASHES))])


def _stamp(pen: ImageDraw.ImageDraw, size: int, rng: np.random.Generator) -> np.ndarray:
    text = "".join(rng.choice(list(string.ascii_letters + string.digits), rng.integers(4, 10)))
    font = ImageFont.load_default(max(4, size * rng.uniform(0.06, 0.13)))
    place = size * rng.uniform(0, 0.7), size * rng.choice([0.02, 0.45, 0.85, 0.85])
    pen.text(place, text, fill=int(rng.integers(150, 256)), font=font, stroke_width=0.4)
    return np.full(3, rng.choice([15, 240]))
