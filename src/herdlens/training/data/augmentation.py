"""Random views of a training photo."""

import math

import cv2
import numpy as np
from PIL import Image, ImageEnhance

from herdlens.screening.decoding.decode import Pixels, stretch
from herdlens.training.config.schema import AffineAugmentation, FieldAugmentation
from herdlens.training.data.corruptions import (
    add_border,
    add_clutter,
    add_mud,
    degrade,
    jpeg_compress,
    zoom_out,
)

_FILL = (124, 116, 104)  # ImageNet's mean colour.


def affine_view(photo: Pixels, settings: AffineAugmentation, rng: np.random.Generator) -> Pixels:
    """A view of a square photo, varied in the order that Keras's `ImageDataGenerator` uses."""
    size = len(photo)
    degrees, shift, zoom, channel_shift, brightness = (
        rng.uniform(-most, most, count)
        for most, count in (
            (settings.max_degrees, 1),
            (settings.shift * size, 2),
            (settings.zoom, 2),
            (settings.channel_shift, 1),
            (settings.brightness, 1),
        )
    )
    turn = cv2.getRotationMatrix2D((0, 0), float(degrees[0]), 1)[:, :2]
    linear, middle = turn * (1 + zoom), np.full(2, (size - 1) / 2)
    levels = cv2.warpAffine(
        photo,
        np.column_stack([linear, middle + turn @ shift - linear @ middle]),
        (size, size),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE if settings.fill == "nearest" else cv2.BORDER_CONSTANT,
    )
    # Keras adds one amount to all three channels, and stays within the picture's own range.
    levels = (levels + channel_shift.astype(np.float32)).clip(levels.min(), levels.max())
    if settings.flip and rng.random() < 0.5:
        levels = levels[:, ::-1]
    view: Pixels = (levels * (1 + float(brightness[0]))).round().clip(0, 255).astype(np.uint8)
    return view


def field_view(
    view: Image.Image,
    settings: FieldAugmentation,
    rng: np.random.Generator,
    *,
    soft: bool = False,
    may_zoom_out: bool = True,
) -> tuple[Pixels, float]:
    """A square picture as a phone in a yard might take it, and the risk that this hides signs."""
    size = view.width
    if soft or rng.random() < settings.low_resolution_chance:
        view = stretch(stretch(view, round(size * rng.uniform(0.4, 0.85))), size)
    hidden_risk = 0.0
    for chance, corrupt, hides in (
        (settings.border_chance, add_border, 0),
        (settings.clutter_chance, add_clutter, 0),
        (settings.splash_chance, add_mud, 0.1),
        (settings.far_chance if may_zoom_out else 0, zoom_out, 0.3),
        (settings.ruin_chance, degrade, 0.05),
    ):
        if chance and rng.random() < chance:
            view, hidden_risk = corrupt(view, rng), max(hidden_risk, hides)
    if rng.random() < 0.5:
        view = view.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    if rng.random() < settings.quarter_turn_chance:
        view = view.rotate(90 * int(rng.integers(1, 4)))
    return _sensor_noise(_colour_jitter(view, settings, rng), settings, rng), hidden_risk


def random_crop(
    photo: Image.Image,
    area: float,
    middle: tuple[float, float] | None,
    settings: FieldAugmentation,
    rng: np.random.Generator,
) -> Image.Image:
    """A share of the photo's area, about `middle` if that is given, and perhaps rotated."""
    ratio = math.exp(rng.uniform(-0.25, 0.25))
    width = photo.width * min(1, math.sqrt(area * ratio))
    height = photo.height * min(1, math.sqrt(area / ratio))
    room = np.subtract(photo.size, (width, height))
    if middle is None:  # Favour the photo's own, where the animal usually is.
        left, top = room * rng.beta(2, 2, 2)
    else:
        corner = np.multiply(middle, photo.size) - rng.uniform(0.38, 0.62, 2) * (width, height)
        left, top = corner.clip(0, room)
    size = math.ceil(width), math.ceil(height)
    if rng.random() < 0.5:
        return photo.crop((int(left), int(top), int(left) + size[0], int(top) + size[1]))
    degrees = rng.uniform(-settings.max_degrees, settings.max_degrees)
    warp = cv2.getRotationMatrix2D((left + width / 2, top + height / 2), degrees, 1)
    warp[:, 2] -= left, top
    return Image.fromarray(
        cv2.warpAffine(np.asarray(photo), warp, size, flags=cv2.INTER_CUBIC, borderValue=_FILL)
    )


def _colour_jitter(
    view: Image.Image, settings: FieldAugmentation, rng: np.random.Generator
) -> Image.Image:
    if rng.random() < 0.8:
        for enhancer in (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color):
            view = enhancer(view).enhance(1 + rng.uniform(-settings.colour, settings.colour))
    if rng.random() < settings.grey_chance:
        view = view.convert("L").convert("RGB")
    return view


def _sensor_noise(
    view: Image.Image, settings: FieldAugmentation, rng: np.random.Generator
) -> Pixels:
    levels = np.asarray(view) * rng.uniform(0.95, 1.05, 3).astype(np.float32)  # White balance.
    if rng.random() < settings.dim_chance:
        levels *= rng.uniform(0.25, 0.6)
    if rng.random() < settings.noise_chance:
        levels += rng.uniform(2, 12) * rng.standard_normal(levels.shape, np.float32)
    pixels: Pixels = levels.round().clip(0, 255).astype(np.uint8)
    if rng.random() < settings.jpeg_chance:
        pixels = np.array(jpeg_compress(Image.fromarray(pixels), int(rng.integers(30, 90))))
    return pixels
