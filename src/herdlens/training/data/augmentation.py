"""Random views of a training photo."""

import math

import cv2
import numpy as np
from PIL import Image, ImageEnhance

from herdlens.screening.decoding.decode import Pixels, stretch
from herdlens.training.config.schema import AffineAugmentation, FieldAugmentation
from herdlens.training.data.corruptions import (
    add_clutter,
    add_mud,
    degrade,
    jpeg_compress,
    zoom_out,
)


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
    photo: Image.Image,
    size: int,
    settings: FieldAugmentation,
    rng: np.random.Generator,
    *,
    area: float,
    middle: tuple[float, float] | None = None,
    soft: bool = False,
) -> tuple[Pixels, float]:
    """A share of the photo's area, about `middle` if given, as a phone in a yard might take it.

    Also the doubt that such a view should leave, because it could be hiding signs.
    """
    view = stretch(_crop(photo, area, middle, settings.max_degrees, rng), size)
    if soft or rng.random() < settings.low_resolution_chance:
        view = stretch(stretch(view, round(size * rng.uniform(0.4, 0.85))), size)
    hidden_risk = 0.0
    for chance, corrupt, hides in (
        (settings.clutter_chance, add_clutter, 0),
        (settings.splash_chance, add_mud, 0.1),
        (settings.far_chance, zoom_out, 0.3),
        (settings.ruin_chance, degrade, 0.05),
    ):
        if chance and rng.random() < chance:
            view, hidden_risk = corrupt(view, rng), max(hidden_risk, hides)
    if rng.random() < 0.5:
        view = view.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    if rng.random() < settings.quarter_turn_chance:
        view = view.rotate(90 * int(rng.integers(1, 4)))
    return _sensor_noise(_colour_jitter(view, settings, rng), settings, rng), hidden_risk


def _crop(
    photo: Image.Image,
    area: float,
    middle: tuple[float, float] | None,
    max_degrees: float,
    rng: np.random.Generator,
) -> Image.Image:
    ratio = math.exp(rng.uniform(-0.25, 0.25))
    width = photo.width * min(1, math.sqrt(area * ratio))
    height = photo.height * min(1, math.sqrt(area / ratio))
    room = np.subtract(photo.size, (width, height))
    if middle is None:  # Favour the photo's own, where the animal usually is.
        left, top = room * rng.beta(2, 2, 2)
    else:
        corner = np.multiply(middle, photo.size) - rng.uniform(0.38, 0.62, 2) * (width, height)
        left, top = corner.clip(0, room)
    if rng.random() < 0.5:
        photo = photo.rotate(
            rng.uniform(-max_degrees, max_degrees),
            Image.Resampling.BICUBIC,
            center=(left + width / 2, top + height / 2),
            fillcolor=(124, 116, 104),
        )
    return photo.crop((int(left), int(top), math.ceil(left + width), math.ceil(top + height)))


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
    levels = np.asarray(view) * rng.uniform(0.95, 1.05, 3)  # White balance.
    if rng.random() < settings.dim_chance:
        levels *= rng.uniform(0.25, 0.6)
    if rng.random() < settings.noise_chance:
        levels += rng.normal(0, rng.uniform(2, 12), levels.shape)
    pixels: Pixels = levels.round().clip(0, 255).astype(np.uint8)
    if rng.random() < settings.jpeg_chance:
        pixels = np.array(jpeg_compress(Image.fromarray(pixels), int(rng.integers(30, 90))))
    return pixels
