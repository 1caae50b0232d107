"""Getting a model's answers for labelled photos, through the code that screens."""

import zlib
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from PIL import Image

from herdlens.dataset.collection import Photo
from herdlens.dataset.scan import PhotoScan
from herdlens.errors import PhotoError
from herdlens.evaluation import field_conditions
from herdlens.evaluation.prediction_arrays import Outcomes, class_scores
from herdlens.files.parallel import map_in_order
from herdlens.screening.decoding.decode import thumbnail
from herdlens.screening.findings import FINDINGS, SCORED, Finding
from herdlens.screening.model import Prediction
from herdlens.screening.screener import Screener


def screen_photos(screener: Screener, photos: Iterable[Photo]) -> Iterator[Prediction | None]:
    """Each photo's prediction, or `None` if it cannot be read."""
    return map_in_order(lambda photo: screener.screen(photo.path).prediction, photos)


def screen_under_conditions(
    screener: Screener, photos: Iterable[Photo]
) -> Iterator[dict[str, Prediction | None]]:
    """Each photo's predictions, by the name of the field condition."""

    def screen(photo: Photo) -> dict[str, Prediction | None]:
        try:
            picture = thumbnail(photo.path, field_conditions.SIZE)
        except PhotoError:
            return dict.fromkeys(field_conditions.CONDITIONS)
        return {
            name: screener.screen(corrupt(picture, _rng(picture))).prediction
            for name, corrupt in field_conditions.CONDITIONS.items()
        }

    return map_in_order(screen, photos)


def screen_beside_healthy(
    screener: Screener, photos: Iterable[Photo], healthy: Sequence[Photo]
) -> Iterator[Prediction | None]:
    """Each photo's prediction when it is set into one of the readable `healthy` photos."""
    whole = [photo for photo in healthy if photo.label.body_part not in ("mouth", "foot")]

    def screen(photo: Photo) -> Prediction | None:
        others = [each for each in whole or healthy if each is not photo] or healthy
        try:
            picture = thumbnail(photo.path, field_conditions.SIZE)
            rng = _rng(picture)
            other = others[int(rng.integers(len(others)))]
            herd = thumbnail(other.path, field_conditions.HERD_WIDTH)
        except PhotoError:
            return None
        return screener.screen(field_conditions.beside(picture, herd, rng)).prediction

    return map_in_order(screen, photos)


def _rng(picture: Image.Image) -> np.random.Generator:
    """Seeded by the pixels, so a photo meets the same mud whatever its name or its neighbours."""
    return np.random.default_rng(zlib.crc32(picture.tobytes()))


def outcomes_of(
    results: Iterable[Prediction | PhotoScan | None],
    photos: Sequence[Photo],
    groups: Sequence[int],
    screener: Screener,
) -> Outcomes:
    """Set results beside their photos' labels, keeping only the numbers."""
    findings, classes, given = [], [], []
    for raw in results:
        findings.append([raw.probabilities[f] or 0.0 for f in SCORED] if raw else [])
        classes.append(list(raw.class_probabilities.values()) if raw else [])
        given.append(FINDINGS.index(raw.finding if raw else Finding.ERROR))
    known = screener.model.metadata.classes
    labels = [photo.label for photo in photos]
    truth = [known.index(label) if label in known else -1 for label in labels]
    by_class = class_scores([label.name for label in known], truth, classes)
    by_finding = class_scores(SCORED, [SCORED.index(label.finding) for label in labels], findings)
    return Outcomes(by_finding, by_class, np.array(given, np.int64), np.array(groups, np.int64))
