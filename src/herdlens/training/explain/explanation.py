"""Explaining a model's answers on some photos."""

import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from herdlens.errors import InputError, PhotoError
from herdlens.files.html import data_url, write_page
from herdlens.files.progress import OnProgress
from herdlens.screening import heatmap
from herdlens.screening.decoding.decode import decode
from herdlens.screening.findings import FLAGGED
from herdlens.screening.model import Model
from herdlens.training.explain.deletion_metric import (
    RANDOM,
    SHARES,
    DeletionResult,
    deletion_curve,
    deletion_results,
)
from herdlens.training.explain.saliency import saliency_map
from herdlens.training.models.network import Network

KIND = "explanation"
MAX_PHOTOS = 2000
HEATMAP = "Heatmap"
_PREVIEW = 400


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """The deletion test, on the photos whose likeliest finding is a condition."""

    model: str
    tested: int
    #: That finding's mean probability on the whole photos.
    before: float | None
    shares: tuple[float, ...]
    maps: dict[str, DeletionResult]
    unreadable: list[str]


@dataclass(frozen=True)
class PageRow:
    """One photo's row on the page."""

    name: str
    answer: str
    #: Data URLs, by caption.
    pictures: dict[str, str]


def explain(
    model: Model, network: Network | None, paths: Sequence[Path], on_progress: OnProgress
) -> tuple[Explanation, list[PageRow]]:
    """Draw the model file's heatmap and the network's own map, and test both."""
    if len(paths) > MAX_PHOTOS:
        raise InputError(f"{len(paths):,} photos are over the limit of {MAX_PHOTOS:,} to explain")
    curves: defaultdict[str, list[list[float]]] = defaultdict(list)
    shown, unreadable, before = [], [], []
    for done, path in enumerate(paths):
        on_progress("Explaining", done, len(paths))
        try:
            photo = decode(path, model.metadata.input_size, preview=_PREVIEW)
        except PhotoError as error:
            unreadable.append(f"{path}: {error}")
            continue
        assert photo.preview is not None
        prediction = model.predict(photo.pixels, min(photo.size))
        label, maps = prediction.top_class, {HEATMAP: prediction.evidence}
        if network is not None:
            maps.update([saliency_map(network, photo.pixels, model.metadata.classes.index(label))])
        drawn = {name: data_url(heatmap.draw(photo.preview, grid)) for name, grid in maps.items()}
        answer = f"{prediction.finding}; the likeliest class is {label.name}"
        shown.append(PageRow(path.name, answer, {"Photo": data_url(photo.preview), **drawn}))
        if label.finding in FLAGGED:
            rng = np.random.default_rng(zlib.crc32(photo.pixels.tobytes()))
            maps[RANDOM] = rng.random(prediction.evidence.shape, np.float32)
            before.append(prediction.confidence)
            for name, grid in maps.items():
                curves[name].append(deletion_curve(model, photo, grid, label.finding))
    if not shown:
        raise InputError(" ".join(["found no photo to explain.", *unreadable[:1]]))
    explanation = Explanation(
        model=model.id,
        tested=len(before),
        before=round(float(np.mean(before)), 4) if before else None,
        shares=SHARES,
        maps=deletion_results(curves),
        unreadable=unreadable,
    )
    return explanation, shown


def table(explanation: Explanation) -> tuple[list[str], list[list[str]]]:
    """The deletion test's header and rows."""
    header = ["Map", *(f"{share:.0%} blurred" for share in SHARES), "Beats random", "p"]
    rows = [
        [
            name,
            *(f"{value:.2f}" for value in verdict.curve),
            "" if name == RANDOM else f"{verdict.beats_random} of {explanation.tested}",
            "" if verdict.p is None else f"{verdict.p:.1g}",
        ]
        for name, verdict in explanation.maps.items()
    ]
    return header, rows


def write_report(path: Path, explanation: Explanation, shown: Sequence[PageRow]) -> None:
    """Write the page of maps."""
    values = {"explanation": explanation, "table": table(explanation), "shown": shown}
    write_page(path, "herdlens.training.explain", "explanation.html", **values)
