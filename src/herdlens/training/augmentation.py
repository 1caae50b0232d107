"""Random views of a training photo, as a phone in a yard might have taken it."""

import io
import math

import numpy as np
from PIL import Image, ImageEnhance

from herdlens.screening.decode import Pixels, stretch
from herdlens.training.recipes import Augmentation


def augment(
    photo: Image.Image,
    size: int,
    settings: Augmentation,
    rng: np.random.Generator,
    *,
    any_part: bool,
) -> Pixels:
    """One (size, size, 3) view. `any_part` says that the label holds for a close-up too."""
    close = rng.random() < settings.close_up_chance
    if close and any_part:
        area = rng.uniform(settings.min_close_up, settings.min_crop)
    else:
        area = rng.uniform(settings.min_crop, 1)
    view = stretch(_crop(photo, area, settings.max_degrees, rng), size)
    # A close-up of a small photo is soft. Soften the other classes as often, or soft means healthy.
    if (close and not any_part) or rng.random() < settings.low_resolution_chance:
        view = stretch(stretch(view, round(size * rng.uniform(0.4, 0.85))), size)
    if rng.random() < 0.5:
        view = view.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    if rng.random() < settings.quarter_turn_chance:
        view = view.rotate(90 * int(rng.integers(1, 4)))
    return _degrade(_recolour(view, settings, rng), settings, rng)


def _crop(
    photo: Image.Image, area: float, max_degrees: float, rng: np.random.Generator
) -> Image.Image:
    ratio = math.exp(rng.uniform(-0.25, 0.25))
    width = photo.width * min(1, math.sqrt(area * ratio))
    height = photo.height * min(1, math.sqrt(area / ratio))
    # Favour the middle, where the animal usually is.
    left = (photo.width - width) * rng.beta(2, 2)
    top = (photo.height - height) * rng.beta(2, 2)
    if rng.random() < 0.5:
        photo = photo.rotate(
            rng.uniform(-max_degrees, max_degrees),
            Image.Resampling.BICUBIC,
            center=(left + width / 2, top + height / 2),
            fillcolor=(124, 116, 104),
        )
    return photo.crop((int(left), int(top), math.ceil(left + width), math.ceil(top + height)))


def _recolour(view: Image.Image, settings: Augmentation, rng: np.random.Generator) -> Image.Image:
    if rng.random() < 0.8:
        for enhancer in (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color):
            view = enhancer(view).enhance(1 + rng.uniform(-settings.colour, settings.colour))
    if rng.random() < settings.grey_chance:
        view = view.convert("L").convert("RGB")
    return view


def _degrade(view: Image.Image, settings: Augmentation, rng: np.random.Generator) -> Pixels:
    levels = np.asarray(view) * rng.uniform(0.95, 1.05, 3)  # White balance.
    if rng.random() < settings.dim_chance:
        levels *= rng.uniform(0.25, 0.6)
    if rng.random() < settings.noise_chance:
        levels += rng.normal(0, rng.uniform(2, 12), levels.shape)
    pixels: Pixels = levels.round().clip(0, 255).astype(np.uint8)
    if rng.random() < settings.jpeg_chance:
        saved = io.BytesIO()
        Image.fromarray(pixels).save(saved, "JPEG", quality=int(rng.integers(30, 90)))
        pixels = np.array(Image.open(saved))
    return pixels
