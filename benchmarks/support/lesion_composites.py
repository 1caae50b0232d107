"""Real lesions blended onto healthy farm animals, to show that "farm" has not come to mean healthy.

Nothing here is shared with training, and no model chooses a patch. `lesions.csv` gives a circle
on each `val` and `test` photo that shows a lesion plainly. The circles are model-labelled from
thumbnails, and no vet checked them.
"""

import csv
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from herdlens.dataset.collection import Photo
from herdlens.screening.decoding.decode import thumbnail

_SIDE = 448
_RADIUS = 84
_HOSTS_PER_LESION = 4
_HEALTHY_CIRCLE = (0.5, 0.45, 0.14)
#: Where the animal's flank is in the sources that have a fixed camera.
_FLANKS = {"barn-sides": (0.5, 0.49), "race-sides": (0.47, 0.39)}


@dataclass(frozen=True)
class Site:
    """A part of the body, and how patches go onto it."""

    sick_class: str
    healthy_class: str
    #: The least and most of a farm photo's short side that a picture shows.
    view: tuple[float, float]
    #: The share of healthy photos that lend patches, the plainest first: the middle of a photo
    #: of a whole animal is as often a face or legs as it is hide.
    donors: float
    #: Poisson blending gives lumps the host's coat. It would also take the red out of an ulcer.
    poisson: bool


SITES = {
    "muzzle": Site("fmd-mouth", "healthy-mouth", view=(0.8, 1), donors=1, poisson=False),
    "hide": Site("lsd-skin", "healthy-skin", view=(0.6, 0.75), donors=0.15, poisson=True),
}


@dataclass(frozen=True)
class Composite:
    """A farm photo with a patch from `donor` on it."""

    picture: Image.Image
    donor: Photo
    centre: tuple[int, int]

    def has_peak_on_patch(self, evidence: NDArray[np.float32]) -> bool:
        """Whether a heatmap's highest point lies on the patch."""
        heatmap = cv2.resize(evidence, (_SIDE, _SIDE), interpolation=cv2.INTER_CUBIC)
        y, x = np.unravel_index(heatmap.argmax(), heatmap.shape)
        return bool(np.hypot(x - self.centre[0], y - self.centre[1]) <= _RADIUS)


def composites(site: Site, web: Sequence[Photo], farm: Sequence[Photo]) -> Iterator[Composite]:
    """Each lesion on a few hosts, each followed by a healthy patch in the same place."""
    with Path(__file__).with_name("lesions.csv").open(encoding="utf-8") as file:
        circles = {row.pop("photo"): list(map(float, row.values())) for row in csv.DictReader(file)}
    lesions = [p for p in web if p.label.name == site.sick_class and p.path.stem in circles]
    donors, hosts = (
        [p for p in each if p.label.name == site.healthy_class] for each in (web, farm)
    )
    donors = sorted(donors, key=_contrast)[: math.ceil(site.donors * len(donors))]
    rng = np.random.default_rng(0)
    for lesion in lesions * _HOSTS_PER_LESION if donors and hosts else ():
        host, centre = _view(hosts[int(rng.integers(len(hosts)))], site, rng)
        healthy = donors[int(rng.integers(len(donors)))]
        for donor, circle in ((lesion, circles[lesion.path.stem]), (healthy, _HEALTHY_CIRCLE)):
            patch = _patch(donor, *circle)
            yield Composite(_blend(host, patch, centre, poisson=site.poisson), donor, centre)


def _view(
    photo: Photo, site: Site, rng: np.random.Generator
) -> tuple[Image.Image, tuple[int, int]]:
    """A random square of a photo, so that the site is not always in the middle, and the site."""
    picture = thumbnail(photo.path, 2 * _SIDE)
    side = min(picture.size) * rng.uniform(*site.view)
    point = np.multiply(_FLANKS.get(photo.metadata.get("source", ""), (0.5, 0.5)), picture.size)
    corner = np.clip(point - side * rng.uniform(0.25, 0.75, 2), 0, np.array(picture.size) - side)
    x, y = np.clip((point - corner) / side * _SIDE, _RADIUS + 1, _SIDE - _RADIUS - 1)
    return _square(picture, corner, side, _SIDE), (int(x), int(y))


def _patch(photo: Photo, x: float, y: float, radius: float) -> Image.Image:
    """The square around a circle, whose radius is a share of the root of the photo's area."""
    picture = thumbnail(photo.path, 2 * _SIDE)
    size = np.array(picture.size)
    side = min(2 * radius * np.sqrt(size.prod()), size.min())
    return _square(picture, np.clip((x, y) * size - side / 2, 0, size - side), side, 2 * _RADIUS)


def _contrast(photo: Photo) -> float:
    """How much the middle of a photo varies in colour, its fine texture apart."""
    return float(np.asarray(_patch(photo, *_HEALTHY_CIRCLE).reduce(21)).std((0, 1)).sum())


def _square(picture: Image.Image, corner: NDArray[np.float64], side: float, to: int) -> Image.Image:
    (left, top), side = map(int, corner), int(side)
    square = picture.crop((left, top, left + side, top + side))
    return square.resize((to, to), Image.Resampling.BICUBIC)


def _blend(
    host: Image.Image, patch: Image.Image, centre: tuple[int, int], *, poisson: bool
) -> Image.Image:
    distance = np.hypot(*np.mgrid[-_RADIUS:_RADIUS, -_RADIUS:_RADIUS] + 0.5) / _RADIUS
    if poisson:
        mask = (255 * (distance < 1)).astype(np.uint8)
        pixels = cv2.seamlessClone(np.array(patch), np.array(host), mask, centre, cv2.NORMAL_CLONE)
        return Image.fromarray(pixels)
    feather = Image.fromarray((255 * np.clip((1 - distance) / 0.35, 0, 1)).astype(np.uint8))
    blended = host.copy()
    blended.paste(patch, (centre[0] - _RADIUS, centre[1] - _RADIUS), feather)
    return blended
