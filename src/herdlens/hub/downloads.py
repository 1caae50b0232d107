"""Files for the browser to save."""

import json
import tempfile
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from datetime import date
from typing import IO, Any

from django.http import FileResponse
from django.utils import timezone

from herdlens.hub.runtime.config import current

_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "geojson": "application/geo+json",
    "html": "text/html; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "zip": "application/zip",
}


def attachment(
    name: str, suffix: str, write: Callable[[IO[bytes]], None], day: date | None = None
) -> FileResponse:
    """It goes by way of the disk, so that memory stays small and a failure is not half a file."""
    with ExitStack() as cleanup:
        file = cleanup.enter_context(tempfile.TemporaryFile(dir=current().folder))
        write(file)
        cleanup.pop_all()
    file.seek(0)
    filename = f"herdlens-{name}-{day or timezone.localdate()}.{suffix}"
    return FileResponse(file, as_attachment=True, filename=filename, content_type=_TYPES[suffix])


def write_features(features: Iterable[Mapping[str, Any]], file: IO[bytes]) -> None:
    """Write a GeoJSON collection, a feature at a time."""
    file.write(b'{"type": "FeatureCollection", "features": [')
    for position, feature in enumerate(features):
        text = json.dumps(feature, ensure_ascii=False, default=str)
        file.write(f"{',' * bool(position)}\n{text}".encode())
    file.write(b"\n]}\n")
