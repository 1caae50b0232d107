"""The library's entry points."""

import functools
import os
from collections.abc import Iterable, Iterator

from herdlens.errors import PhotoError
from herdlens.files.parallel import map_in_order
from herdlens.screening import heatmap as heatmaps
from herdlens.screening.decoding.decode import Source, decode, detached
from herdlens.screening.discovery import Search
from herdlens.screening.findings import Finding
from herdlens.screening.model import Model
from herdlens.screening.result import Screening


class Screener:
    """Screens photos with one model file, by default the built-in one. Threads may share it."""

    def __init__(self, model: str | os.PathLike[str] | None = None) -> None:
        self.model = Model(model)

    def screen(self, photo: Source, *, heatmap: bool = False) -> Screening:
        """Screen a path, a file's bytes, a PIL image or an RGB array.

        A photo that cannot be read gives the finding `error`, with the cause in `reason`.
        """
        path = os.fspath(photo) if isinstance(photo, str | os.PathLike) else None
        try:
            decoded = decode(
                photo, self.model.metadata.input_size, preview=heatmaps.SIZE if heatmap else None
            )
        except PhotoError as error:
            return self._failed(path, error)
        prediction = self.model.predict(decoded.pixels, min(decoded.size))
        drawn = decoded.preview and heatmaps.draw(decoded.preview, prediction.evidence)
        return Screening.of(path, self.model.id, prediction, decoded.capture, drawn)

    def screen_many(
        self, photos: Source | Iterable[Source], *, heatmap: bool = False
    ) -> Iterator[Screening]:
        """Screen photos on every core, and yield the results in order. Folders are searched."""
        sources = [photos] if isinstance(photos, str | bytes | os.PathLike) else photos
        if not isinstance(sources, Iterable) or getattr(sources, "ndim", 4) == 3:
            sources = [photos]  # type: ignore[list-item]  # One PIL image or one array.

        def work(item: Source | PhotoError) -> Screening:
            if isinstance(item, PhotoError):
                return self._failed(None, item)
            return self.screen(item, heatmap=heatmap)

        return map_in_order(work, _expanded(sources))

    def _failed(self, path: str | None, error: PhotoError) -> Screening:
        return Screening(path=path, finding=Finding.ERROR, reason=str(error), model=self.model.id)


def screen(photo: Source, *, heatmap: bool = False) -> Screening:
    """Screen one photo with the built-in model, which is loaded on the first call."""
    return _built_in().screen(photo, heatmap=heatmap)


@functools.cache
def _built_in() -> Screener:
    return Screener()


def _expanded(sources: Iterable[Source]) -> Iterator[Source | PhotoError]:
    for source in sources:
        if isinstance(source, str | os.PathLike) and os.path.isdir(source):
            yield from Search().photos([os.fspath(source)])
            continue
        try:  # Other threads read it later, when a generator may have moved on.
            yield detached(source)
        except PhotoError as error:
            yield error
