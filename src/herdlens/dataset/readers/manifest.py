"""Manifests: CSV or JSON lists of photos with their labels."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from herdlens.dataset.readers.columns import (
    LABEL_NAMES,
    PATH_NAMES,
    SPLITS,
    field_named,
    identity,
    split_named,
)
from herdlens.errors import CollectionError
from herdlens.files.outputs import write_output
from herdlens.files.tables import CsvError, find_header, read_csv, unguarded, write_csv
from herdlens.files.text import read_text
from herdlens.screening.class_names import normalised

MAX_BYTES = 200_000_000
_MAX_VALUE = 100_000


@dataclass(frozen=True)
class ManifestRow:
    """One row of a manifest."""

    #: The file and line, for messages.
    where: str
    path: str
    label: str
    split: str | None
    metadata: dict[str, str]


def read_manifest(path: Path) -> list[ManifestRow]:
    """Every row that is not empty."""
    text = read_text(path, MAX_BYTES, CollectionError)
    records = (
        _json_records(text, path) if path.suffix.lower() == ".json" else _csv_records(text, path)
    )
    try:
        return [_listed(where, record) for where, record in records if any(record.values())]
    except CsvError as error:
        raise CollectionError(f"{path} {error}") from error


def write_manifest(path: Path, rows: Sequence[Mapping[str, str]]) -> None:
    """Write CSV with every column that any row has."""
    columns = list(dict.fromkeys(column for row in rows for column in row))
    with write_output(path) as file:
        write_csv(rows, columns, file)


def parse_json(text: str, path: Path) -> Any:
    """A user's JSON."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise CollectionError(f"{path} is not valid JSON: {error}") from error


def flattened(record: Mapping[str, Any], prefix: str = "", depth: int = 0) -> dict[str, str]:
    """A JSON object as columns of text. A `metadata` object's keys count as the record's own."""
    columns: dict[str, str] = {}
    for key, value in record.items():
        if isinstance(value, dict) and depth < 4:
            inner = "" if normalised(key) == "metadata" else f"{prefix}{key}_"
            columns |= flattened(value, inner, depth + 1)
        elif value is not None:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            name = field_named(prefix + key)
            # A longer value is an embedded picture, as LabelMe writes, and no CSV cell holds it.
            if len(text) <= _MAX_VALUE and not identity(columns.get(name, "")):
                columns[name] = text.strip()
    return columns


def _json_records(text: str, path: Path) -> Iterator[tuple[str, dict[str, str]]]:
    records = parse_json(text, path)
    if isinstance(records, dict):  # As in {"photos": [...]}.
        lists = [value for value in records.values() if isinstance(value, list)]
        records = lists[0] if len(lists) == 1 else None
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise CollectionError(f"{path} must hold one list of objects, each with a path and a label")
    for number, record in enumerate(records, 1):
        yield f"{path} entry {number}", flattened(record)


def _csv_records(text: str, path: Path) -> Iterator[tuple[str, dict[str, str]]]:
    found = find_header(text, lambda n: bool(_column(n, PATH_NAMES) and _column(n, LABEL_NAMES)))
    if found is None:
        raise CollectionError(
            f"{path} has no header line with a path column ({', '.join(PATH_NAMES)}) "
            f"and a label column ({', '.join(LABEL_NAMES)})"
        )
    header = [field_named(unguarded(name.strip())) for name in found.names]
    if twice := [name for name, count in Counter(header).items() if name and count > 1]:
        raise CollectionError(f"{path} has two columns for {twice[0]!r}")
    for line, row in read_csv(text, found):
        where = f"{path} line {line}"
        if any(cell.strip() for cell in row[len(header) :]):
            raise CollectionError(
                f"{where} has more cells than the header: put a value that holds "
                f"{found.delimiter!r} in double quotes"
            )
        if [field_named(cell) for cell in row] != header:  # Joined files repeat the header.
            cells = (unguarded(cell.strip()) for cell in row)
            yield where, {name: c for name, c in zip(header, cells, strict=False) if name}


def _column(names: Iterable[str], spellings: Sequence[str]) -> str | None:
    by_spelling = {normalised(name): name for name in names}
    return next((by_spelling[spelling] for spelling in spellings if spelling in by_spelling), None)


def _listed(where: str, record: dict[str, str]) -> ManifestRow:
    path, label = (record.pop(_column(record, n) or "", "") for n in (PATH_NAMES, LABEL_NAMES))
    if not path:
        raise CollectionError(f"{where} has no path")
    split = record.pop("split", "")
    if split and not split_named(split):
        raise CollectionError(f"{where}: the split {split!r} is not one of {', '.join(SPLITS)}")
    metadata = {name: value for name, value in record.items() if value}
    return ManifestRow(where, path, label, split_named(split), metadata)
