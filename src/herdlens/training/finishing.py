"""From a trained network's graph to a model file: calibration, the card and the metadata."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import onnx
import torch
from numpy.typing import NDArray

from herdlens.dataset.collection import Photo
from herdlens.dataset.survey import OnProgress
from herdlens.errors import PhotoError, TrainingError
from herdlens.screening.decode import Decoded, decode
from herdlens.screening.findings import FINDINGS
from herdlens.screening.metadata import Label, Thresholds
from herdlens.screening.model import open_session
from herdlens.screening.parallel import map_in_order
from herdlens.training.calibration import calibrate
from herdlens.training.configuration import Targets
from herdlens.training.rules import Rules


@dataclass(frozen=True)
class Calibrated:
    """Thresholds, and the findings that they give the photos that they were fitted to."""

    thresholds: Thresholds
    #: Counts by true finding, then by the finding given.
    validation: dict[str, dict[str, int]]

    def lines(self) -> list[str]:
        """The counts, for a person to read."""
        return [
            f"  {truth} photos came out: " + ", ".join(f"{n} {f}" for f, n in counts.items())
            for truth, counts in self.validation.items()
        ]


def logits_of(
    graph: onnx.ModelProto, photos: Sequence[Photo], size: int, on_progress: OnProgress
) -> NDArray[np.float32]:
    """The logits (N, C) that a network's graph gives, in the runtime that screens."""
    session = open_session(graph.SerializeToString())

    def run(photo: Photo) -> NDArray[np.float32]:
        return np.asarray(session.run(["logits"], {"photo": decoded(photo, size).pixels})[0])

    rows = []
    for row in map_in_order(run, photos):
        rows.append(row)
        on_progress("Scoring photos", len(rows), len(photos))
    return np.stack(rows)


def calibrated(
    logits: NDArray[np.float32],
    photos: Sequence[Photo],
    classes: Sequence[Label],
    size: int,
    targets: Targets,
) -> Calibrated:
    """Fit the thresholds, and apply the rules that the model file will hold."""
    thresholds = calibrate(logits, [photo.label for photo in photos], classes, targets)
    rules, no_map = Rules(classes, thresholds), torch.zeros(len(classes), 1, 1)
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    pictures = map_in_order(lambda photo: decoded(photo, size), photos)
    for photo, picture, row in zip(photos, pictures, logits, strict=True):
        inputs = map(torch.tensor, (picture.pixels, min(picture.size), row))
        counts[photo.label.finding.value][FINDINGS[rules(*inputs, no_map)[0]].value] += 1
    return Calibrated(thresholds, {key: dict(given.most_common()) for key, given in counts.items()})


def decoded(photo: Photo, size: int) -> Decoded:
    """A photo that was readable when its run began."""
    try:
        return decode(photo.path, size)
    except PhotoError as error:
        raise TrainingError(f"{photo.path} can no longer be read: {error}") from error
