"""Drawn pictures, to check an export on when there are no photos, and to ship in a kit."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

_SIZE = (640, 480)


def sample_pictures() -> dict[str, bytes]:
    """PNG files by name: three sound pictures, and one for each flaw in a picture's quality."""
    rng = np.random.default_rng(0)
    shapes = _shapes(rng)
    pictures = {
        "shapes": shapes,
        "portrait": shapes.crop((0, 0, 270, 480)),
        "spots": _spots(rng),
        "small": shapes.resize((96, 72)),
        "dark": shapes.point(lambda level: level // 8),
        "bright": shapes.point(lambda level: 224 + level // 8),
        "blurred": shapes.filter(ImageFilter.GaussianBlur(16)),
        "noise": Image.fromarray(rng.integers(0, 256, (128, 128, 3), np.uint8)),
    }
    return {name: _png(picture) for name, picture in pictures.items()}


def _shapes(rng: np.random.Generator) -> Image.Image:
    picture = Image.new("RGB", _SIZE, "grey")
    draw = ImageDraw.Draw(picture)
    for _ in range(300):
        corners = rng.uniform(0, 1, 2) * _SIZE + rng.normal(0, 40, (3, 2))
        draw.polygon(corners.ravel().tolist(), fill=tuple(rng.integers(20, 236, 3).tolist()))
    return picture


def _spots(rng: np.random.Generator) -> Image.Image:
    """Shaded round spots on short brown strokes."""
    picture = Image.new("RGB", _SIZE, (140, 90, 55))
    draw = ImageDraw.Draw(picture)
    for x, y in (rng.uniform(0, 1, (70, 2)) * _SIZE).tolist():
        radius = int(rng.integers(9, 20))
        draw.circle((x + 3, y + 4), radius, (80, 48, 30))
        draw.circle((x, y), radius, (165, 112, 72))
    for x, y in (rng.uniform(0, 1, (9000, 2)) * _SIZE).tolist():
        shade = int(rng.integers(-35, 35))
        draw.line((x, y, x + 4, y + 9), (140 + shade, 90 + shade, 55 + shade))
    return picture


def _png(picture: Image.Image) -> bytes:
    file = io.BytesIO()
    picture.save(file, "PNG")
    return file.getvalue()
