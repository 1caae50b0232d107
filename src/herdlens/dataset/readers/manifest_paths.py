"""From a manifest's rows to the files that they mean."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from herdlens.dataset.readers.columns import GROUPING
from herdlens.dataset.readers.manifest import ManifestRow, read_manifest
from herdlens.errors import CollectionError


def resolve_rows(manifest: Path, files: Sequence[Path]) -> dict[Path, ManifestRow]:
    """The manifest's rows by file. `files` are the photos that were found below it."""
    exact = {os.path.abspath(file): file for file in files}
    # Windows and macOS ignore case, and spreadsheets often give the file's name alone.
    loose = defaultdict(list)
    for absolute, file in exact.items():
        loose[_folded(absolute)].append(file)
        loose[_folded(file.name)].append(file)
    rows: dict[Path, ManifestRow] = {}
    for row in read_manifest(manifest):
        written = row.path.replace("\\", "/")
        path = Path(os.path.normpath(manifest.parent / written))
        absolute = os.path.abspath(path)
        if absolute in exact:
            path = exact[absolute]
        elif not os.path.exists(path):
            matches = loose.get(_folded(absolute)) or loose.get(_folded(written), [])
            if len(matches) > 1:
                raise CollectionError(
                    f"{row.where}: {row.path} could be {matches[0]} or {matches[1]}; give its path"
                )
            path = matches[0] if matches else path
        first = rows.setdefault(path, row)
        if _essence(first) != _essence(row):
            raise CollectionError(
                f"{row.where} lists {row.path} with another label, split or id than {first.where}"
            )
    if not any(map(os.path.exists, rows)):
        example = f", such as {next(iter(rows))}" if rows else ""
        raise CollectionError(
            f"{manifest} lists no photo that exists{example}. Paths start at the manifest's folder"
        )
    return rows


def _essence(row: ManifestRow) -> tuple[str | None, ...]:
    return row.label.casefold(), row.split, *map(row.metadata.get, GROUPING)


def _folded(path: str) -> str:
    return unicodedata.normalize("NFC", path).casefold()
