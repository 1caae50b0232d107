"""Tables as CSV files, in which users' text stays text."""

import codecs
import csv
import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, BinaryIO

_FORMULA_START = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")  # noqa: RUF001  # Full-width too.
_NUMBER = re.compile(r"-\d+(\.\d+)?")


def write_csv(rows: Iterable[Mapping[str, Any]], columns: Sequence[str], file: BinaryIO) -> None:
    """Write CSV in which users' text stays text."""
    text = utf8_writer(file)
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


def utf8_writer(file: BinaryIO) -> codecs.StreamWriter:
    # Bytes of a file name that are not UTF-8 come out as \udcXX, which JSON reads back.
    return codecs.getwriter("utf-8")(file, "backslashreplace")
