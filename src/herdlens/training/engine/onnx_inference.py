"""Running a trained network's graph on photos, for its calibration and its card."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
import onnx
import torch
from numpy.typing import NDArray

from herdlens.dataset.collection import Photo
from herdlens.files.parallel import map_in_order
from herdlens.files.progress import OnProgress
from herdlens.screening.metadata import Label, OutputLabels, Thresholds
from herdlens.screening.model import open_session
from herdlens.training.data.images import load_square
from herdlens.training.export.rules import Rules


def onnx_logits(
    graph: onnx.ModelProto, photos: Sequence[Photo], size: int, on_progress: OnProgress
) -> NDArray[np.float32]:
    """The logits (N, C) that a network's graph gives, in the runtime that screens."""
    session = open_session(graph.SerializeToString())

    def run(photo: Photo) -> NDArray[np.float32]:
        return np.asarray(session.run(["logits"], {"photo": load_square(photo, size).pixels})[0])

    rows = []
    for row in map_in_order(run, photos):
        rows.append(row)
        on_progress("Scoring photos", len(rows), len(photos))
    return np.stack(rows)


def confusion_counts(
    logits: NDArray[np.float32],
    photos: Sequence[Photo],
    classes: Sequence[Label],
    size: int,
    thresholds: Thresholds,
) -> dict[str, dict[str, int]]:
    """Counts by true finding, then by the finding that the model file's rules will give."""
    labels = OutputLabels()
    rules, no_map = Rules(classes, thresholds, labels), torch.zeros(len(classes), 1, 1)
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    pictures = map_in_order(lambda photo: load_square(photo, size), photos)
    for photo, picture, row in zip(photos, pictures, logits, strict=True):
        inputs = map(torch.tensor, (picture.pixels, min(picture.size), row))
        counts[photo.label.finding.value][labels.finding[rules(*inputs, no_map)[0]].value] += 1
    return {truth: dict(given.most_common()) for truth, given in counts.items()}
