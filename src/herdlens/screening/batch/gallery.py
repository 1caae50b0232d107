"""One HTML page of a run's most urgent photos."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from herdlens.errors import PhotoError
from herdlens.files.html import data_url, write_page
from herdlens.files.parallel import map_in_order
from herdlens.screening import heatmap
from herdlens.screening.advice import percent, title
from herdlens.screening.batch.summary import Summary
from herdlens.screening.decoding.decode import thumbnail
from herdlens.screening.findings import DISEASES
from herdlens.screening.result import Screening

LIMIT = 500
_PICTURE_SIZE = 360

_Item = tuple[Screening, NDArray[np.float32] | None]


@dataclass(frozen=True)
class _Tile:
    result: Screening
    photo: str | None = None
    heatmap: str | None = None


def write_gallery(path: Path, items: list[_Item], summary: Summary, model: str) -> None:
    """Write the page, given the most urgent results with their evidence."""
    write_page(
        path,
        "herdlens.screening",
        "gallery.html",
        tiles=map_in_order(_tile, items),
        shown=len(items),
        total=summary.counts.total(),
        summary=summary,
        model=model,
        title_of=title,
        percent=percent,
        diseases=DISEASES,
    )


def _tile(item: _Item) -> _Tile:
    result, evidence = item
    if evidence is None or result.path is None:
        return _Tile(result)
    try:
        photo = thumbnail(result.path, _PICTURE_SIZE)
    except PhotoError:  # Moved or changed since it was screened.
        return _Tile(result)
    return _Tile(result, data_url(photo), data_url(heatmap.draw(photo, evidence)))
