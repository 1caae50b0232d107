"""Manifests: CSV or JSON lists of photos with their labels."""

import csv
import io
import itertools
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
from herdlens.dataset.readers.labels import squashed
from herdlens.errors import CollectionError
from herdlens.files.outputs import write_output
from herdlens.files.tables import unguarded, write_csv

MAX_BYTES = 200_000_000
_TITLE_LINES = 30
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
    text = read_text(path, MAX_BYTES)
    records = (
        _json_records(text, path) if path.suffix.lower() == ".json" else _csv_records(text, path)
    )
    return [_listed(where, record) for where, record in records if any(record.values())]


def write_manifest(path: Path, rows: Sequence[Mapping[str, str]]) -> None:
    """Write CSV with every column that any row has."""
    columns = list(dict.fromkeys(column for row in rows for column in row))
    with write_output(path) as file:
        write_csv(rows, columns, file)


def read_text(path: Path, limit: int) -> str:
    """A user's UTF-8 file."""
    try:
        if path.stat().st_size > limit:
            raise CollectionError(f"{path} is larger than the limit of {limit // 10**6} MB")
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise CollectionError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeError as error:
        raise CollectionError(
            f"{path} is not UTF-8 text: save it as UTF-8 (in a spreadsheet, 'CSV UTF-8')"
        ) from error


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
            inner = "" if squashed(key) == "metadata" else f"{prefix}{key}_"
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
    skipped, delimiter = _find_header(text, path)
    lines = itertools.islice(io.StringIO(text), skipped, None)
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        header = [field_named(unguarded(name.strip())) for name in next(rows)]
        if twice := [name for name, count in Counter(header).items() if name and count > 1]:
            raise CollectionError(f"{path} has two columns for {twice[0]!r}")
        for row in rows:
            where = f"{path} line {skipped + rows.line_num}"
            if any(cell.strip() for cell in row[len(header) :]):
                raise CollectionError(
                    f"{where} has more cells than the header: put a value that holds "
                    f"{delimiter!r} in double quotes"
                )
            if [field_named(cell) for cell in row] != header:  # Joined files repeat the header.
                cells = (unguarded(cell.strip()) for cell in row)
                yield where, {name: c for name, c in zip(header, cells, strict=False) if name}
    except csv.Error as error:
        raise CollectionError(
            f"{path} line {skipped + rows.line_num} is not valid CSV ({error}): check its quotes"
        ) from error


def _find_header(text: str, path: Path) -> tuple[int, str]:
    """The header is the first line that names both columns, and it shows the delimiter."""
    for number, line in enumerate(itertools.islice(io.StringIO(text), _TITLE_LINES)):
        for delimiter in ",;\t|":
            names = line[:100_000].split(delimiter)
            if _column(names, PATH_NAMES) and _column(names, LABEL_NAMES):
                return number, delimiter
    raise CollectionError(
        f"{path} has no header line with a path column ({', '.join(PATH_NAMES)}) "
        f"and a label column ({', '.join(LABEL_NAMES)})"
    )


def _column(names: Iterable[str], spellings: Sequence[str]) -> str | None:
    by_spelling = {squashed(name): name for name in names}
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
