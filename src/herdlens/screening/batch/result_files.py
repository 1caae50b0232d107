"""Results as CSV, JSON or JSON Lines."""

import codecs
import csv
import itertools
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Any, BinaryIO

from herdlens.errors import OutputError
from herdlens.screening.files import head
from herdlens.screening.findings import FINDINGS
from herdlens.screening.result import COLUMNS, Row

_FORMULA_START = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")  # noqa: RUF001  # Full-width too.
_NUMBER = re.compile(r"-\d+(\.\d+)?")


class Format(StrEnum):
    """A kind of result file, named by its extension."""

    CSV = "csv"
    JSON = "json"
    JSONL = "jsonl"


def format_of(path: Path) -> Format:
    """The format that a file's extension asks for."""
    try:
        return Format(path.suffix.lower().removeprefix("."))
    except ValueError:
        raise OutputError(
            f"cannot tell the format of {path}: end its name in .csv, .json or .jsonl"
        ) from None


def write(rows: Iterable[Row], file: BinaryIO, form: Format) -> None:
    """Write rows as UTF-8, one at a time."""
    if form == Format.CSV:
        write_csv(rows, COLUMNS, file)
        return
    text = _utf8(file)
    lines = (json.dumps(row, ensure_ascii=False) for row in rows)
    if form == Format.JSONL:
        for line in lines:
            text.write(line + "\n")
        return
    text.write("[")
    for place, line in enumerate(lines):
        text.write((",\n" if place else "\n") + line)
    text.write("\n]\n")


def write_csv(rows: Iterable[Mapping[str, Any]], columns: Sequence[str], file: BinaryIO) -> None:
    """Write CSV in which users' text stays text."""
    text = _utf8(file)
    plain, quoted = csv.writer(text), csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    for row in itertools.chain([dict(zip(columns, columns, strict=True))], rows):
        cells = [spreadsheet_cell(row.get(name), is_path=name == "path") for name in columns]
        # Some spreadsheets also split at semicolons and tabs, which would start a new cell.
        splittable = any(isinstance(cell, str) and re.search(r"[;\t]", cell) for cell in cells)
        (quoted if splittable else plain).writerow(cells)


def spreadsheet_cell(value: Any, *, is_path: bool = False) -> Any:
    """A value that no spreadsheet takes for a formula. A path stays one that programs can open."""
    if isinstance(value, str) and _FORMULA_START.match(value) and not _NUMBER.fullmatch(value):
        return ("./" if is_path else "'") + value
    return value


def unguarded(cell: str) -> str:
    """A cell without the apostrophe that `spreadsheet_cell` gave it."""
    return cell[1:] if spreadsheet_cell(cell[1:]) == cell else cell


def is_result_file(path: Path) -> bool:
    """Whether every row has exactly our columns. A file with a user's notes in it does not."""
    if not head(path).startswith((b"path,", b'{"path"', b'[\n{"path"')):
        return False
    try:
        with path.open(encoding="utf-8", newline="") as file:
            if format_of(path) == Format.CSV:
                rows: Iterable[Row] = csv.DictReader(file)
            else:
                lines = (line.strip().removesuffix(",") for line in file)
                rows = (json.loads(line) for line in lines if line not in ("[", "]"))
            kinds = {tuple(row) == COLUMNS and row["finding"] in FINDINGS for row in rows}
    except (OSError, TypeError, ValueError, RecursionError, csv.Error):
        return False
    return kinds == {True}


def _utf8(file: BinaryIO) -> codecs.StreamWriter:
    # Bytes of a file name that are not UTF-8 come out as \udcXX, which JSON reads back.
    return codecs.getwriter("utf-8")(file, "backslashreplace")
