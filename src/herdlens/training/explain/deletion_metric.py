"""The deletion test: blurring what a true map points at must lower a finding's probability."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.stats import wilcoxon

from herdlens.screening.decoding.decode import Decoded
from herdlens.screening.findings import Finding
from herdlens.screening.model import Model

RANDOM = "Random map"
#: The shares of the photo that are blurred, from the map's highest values down.
SHARES = (0.1, 0.2, 0.35, 0.5)


@dataclass(frozen=True, kw_only=True)
class DeletionResult:
    """One kind of map over many photos."""

    #: The finding's mean probability with each share blurred.
    curve: list[float]
    #: The mean of the curve. Lower is better.
    left: float
    #: On how many photos it left less than the random map.
    beats_random: int | None
    #: Wilcoxon's one-sided test against the random map.
    p: float | None


def deletion_curve(
    model: Model, photo: Decoded, grid: NDArray[np.float32], finding: Finding
) -> list[float]:
    """The finding's probability as more and more of the photo is blurred."""
    size = len(photo.pixels)
    # Blur removes a lesion without the hard edges of a grey patch, which are evidence of their own.
    blurred = cv2.GaussianBlur(photo.pixels, (0, 0), size / 16)
    saliency = cv2.resize(grid, (size, size), interpolation=cv2.INTER_LINEAR)
    ranks = np.argsort(np.argsort(-saliency, None, "stable")).reshape(size, size, 1) / size**2
    perturbed = (np.where(ranks < share, blurred, photo.pixels) for share in SHARES)
    return [
        model.predict(each, min(photo.size)).probabilities[finding] or 0.0 for each in perturbed
    ]


def deletion_results(curves: Mapping[str, Sequence[Sequence[float]]]) -> dict[str, DeletionResult]:
    """Judge each kind of map by its curves, which are of the same photos as `RANDOM`'s."""
    found = {}
    for name, rows in curves.items():
        gains = np.mean(curves[RANDOM], 1) - np.mean(rows, 1)
        found[name] = DeletionResult(
            curve=np.mean(rows, 0).round(4).tolist(),
            left=round(float(np.mean(rows)), 4),
            beats_random=None if name == RANDOM else int((gains > 0).sum()),
            p=float(wilcoxon(gains, alternative="greater").pvalue) if gains.any() else None,
        )
    return found
