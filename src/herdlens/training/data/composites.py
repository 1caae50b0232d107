"""One photo set into another, so that a sign counts wherever it is and whatever surrounds it."""

import numpy as np
from PIL import Image, ImageStat


def inset(host: Image.Image, guest: Image.Image, rng: np.random.Generator) -> Image.Image:
    """`guest` anywhere in the larger `host`, like a second animal, and perhaps cut by an edge."""
    overhang = 0.1 * np.array(guest.size)
    left, top = rng.uniform(-overhang, np.subtract(host.size, guest.size) + overhang)
    scene = host.copy()
    scene.paste(guest, (int(left), int(top)), feathered(guest.size, rng.uniform(-0.2, 0.2)))
    return scene


def graft(host: Image.Image, patch: Image.Image, rng: np.random.Generator) -> Image.Image:
    """An oval of `patch` blended into the middle of `host`, and partly lit as that spot is."""
    corner = rng.uniform(0.35, 0.65, 2) * host.size - np.divide(patch.size, 2)
    left, top = (int(value) for value in corner)
    spot = host.crop((left, top, left + patch.width, top + patch.height))
    shift = np.subtract(ImageStat.Stat(spot).mean, ImageStat.Stat(patch).mean)
    lit = (np.asarray(patch) + rng.uniform(0, 0.6) * shift).clip(0, 255).astype(np.uint8)
    across, down = (np.linspace(-1, 1, side) for side in patch.size)
    opacity = (1 - np.hypot(across, down[:, None])) / rng.uniform(0.1, 0.4)
    scene = host.copy()
    scene.paste(Image.fromarray(lit), (left, top), _mask(opacity))
    return scene


def feathered(size: tuple[int, int], share: float) -> Image.Image:
    """A rectangular mask that fades over `share` of its width. At 0 or less, its edge is hard."""
    across, down = (np.minimum(np.arange(side), np.arange(side)[::-1]) + 1 for side in size)
    return _mask(np.minimum.outer(down, across) / max(1, size[0] * share))


def _mask(opacity: np.ndarray) -> Image.Image:
    return Image.fromarray((255 * opacity.clip(0, 1)).astype(np.uint8))
