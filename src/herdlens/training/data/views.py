"""Which crop or composite a training photo becomes, before it is augmented."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from herdlens.dataset.collection import Photo
from herdlens.screening.decoding.decode import Pixels
from herdlens.screening.findings import FLAGGED, Finding
from herdlens.screening.metadata import Label
from herdlens.training.config.schema import FieldAugmentation
from herdlens.training.data.augmentation import field_view, random_crop
from herdlens.training.data.close_ups import CloseUp
from herdlens.training.data.composites import graft, inset
from herdlens.training.data.images import load_picture

# As shares of the view's side.
_GRAFT_SIDES, _INSET_SIDES = (0.4, 0.7), (0.4, 0.85)


@dataclass(frozen=True)
class View:
    """What a network is shown."""

    pixels: Pixels
    #: The share of the target that goes to the sick classes, as the view could be hiding signs.
    hidden_risk: float = 0
    #: Whether it shows much of the drawn photo and no other, so that a teacher's outputs fit it.
    whole: bool = True


class FieldViews:
    """Draws views of `photos`: plain crops, close-ups, grafts and insets."""

    def __init__(
        self,
        photos: Sequence[Photo],
        close_ups: Mapping[Label, Sequence[CloseUp]],
        settings: FieldAugmentation,
        size: int,
    ) -> None:
        self._settings, self._size, own = settings, size, set(photos)
        self._healthy = [photo for photo in photos if photo.label.finding == Finding.NO_SIGNS]
        self._windows = {
            label: kept
            for label, windows in close_ups.items()
            if (kept := [window for window in windows if window.photo in own])
        }
        self._sides = {
            label: np.array([window.side for window in windows])
            for label, windows in self._windows.items()
        }

    def draw(self, photo: Photo, rng: np.random.Generator) -> View:
        """A view of the photo's class. A close-up or a graft may come from another photo."""
        settings, sick = self._settings, photo.label.finding in FLAGGED
        if composite := self._composite(photo, rng):
            pixels, hidden_risk = field_view(composite, settings, rng, may_zoom_out=False)
            return View(pixels, 0 if sick else hidden_risk, whole=False)
        close, middle = rng.random() < settings.close_up_chance, None
        area = rng.uniform(settings.min_crop, 1)
        # Any part of a photo with no signs has none, but a part of a sick animal may look well.
        if close and not sick:
            window = self._window(photo.label, rng)
            # Close-ups from the class's own photos add least, so half are passed over.
            if window and not (window.photo.label == photo.label and rng.random() < 0.5):
                photo, middle = window.photo, (window.x, window.y)
                area = (window.side * rng.uniform(0.75, 1.4)) ** 2
            elif photo.label.finding == Finding.NOT_CATTLE or not self._windows:
                area = rng.uniform(settings.min_close_up, settings.min_crop)
        # A close-up of a small photo is soft. Soften sick ones too, or soft means healthy.
        soft = close and sick and rng.random() < 0.6
        crop = self._crop(photo, area, middle, rng)
        pixels, hidden_risk = field_view(crop, settings, rng, soft=soft)
        whole = middle is None and area >= settings.min_crop and not hidden_risk
        return View(pixels, 0 if sick else hidden_risk, whole)

    def _composite(self, photo: Photo, rng: np.random.Generator) -> Image.Image | None:
        """Sick and healthy cattle are set into healthy ones alike, so that a seam tells nothing."""
        settings = self._settings
        if photo.label.finding == Finding.NOT_CATTLE:
            return None
        if settings.graft_chance and rng.random() < settings.graft_chance:
            return self._graft(photo.label, rng)
        if settings.inset_chance and rng.random() < settings.inset_chance:
            host = self._healthy[rng.integers(len(self._healthy))]
            sides = rng.uniform(*_INSET_SIDES) * rng.uniform(0.85, 1.15, 2)
            guest = self._crop(photo, rng.uniform(0.6, 1), None, rng, sides)
            return inset(self._crop(host, rng.uniform(0.4, 1) ** 2, None, rng), guest, rng)
        return None

    def _graft(self, label: Label, rng: np.random.Generator) -> Image.Image | None:
        """A lesion, or a healthy patch, on the same body part of a healthy animal."""
        hosts = [
            each
            for each in self._windows
            if each.finding == Finding.NO_SIGNS and label.body_part in (None, each.body_part)
        ]
        patch = self._window(label, rng)
        if not (patch and hosts and (host := self._window(hosts[rng.integers(len(hosts))], rng))):
            return None
        sides = np.full(2, rng.uniform(*_GRAFT_SIDES))
        return graft(
            self._crop(host.photo, (host.side * rng.uniform(1, 2)) ** 2, (host.x, host.y), rng),
            self._crop(patch.photo, patch.side**2, (patch.x, patch.y), rng, sides),
            rng,
        )

    def _window(self, label: Label, rng: np.random.Generator) -> CloseUp | None:
        if label not in self._windows:
            return None
        sides = self._sides[label]
        return self._windows[label][rng.choice(len(sides), p=sides / sides.sum())]

    def _crop(
        self,
        photo: Photo,
        area: float,
        middle: tuple[float, float] | None,
        rng: np.random.Generator,
        sides: Sequence[float] | np.ndarray = (1, 1),
    ) -> Image.Image:
        crop = random_crop(load_picture(photo, 3 * self._size), area, middle, self._settings, rng)
        width, height = (round(share * self._size) for share in sides)
        return crop.resize((width, height), Image.Resampling.BILINEAR)
