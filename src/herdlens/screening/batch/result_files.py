"""Results as CSV, JSON, JSON Lines or a workbook."""

import json
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import BinaryIO

from herdlens.errors import OutputError
from herdlens.files.tables import utf8_writer, write_csv
from herdlens.screening.result import COLUMNS, Row


class Format(StrEnum):
    """A kind of result file, named by its extension."""

    CSV = "csv"
    JSON = "json"
    JSONL = "jsonl"
    XLSX = "xlsx"


def format_of(path: Path) -> Format:
    """The format that a file's extension asks for."""
    try:
        return Format(path.suffix.lower().removeprefix("."))
    except ValueError:
        raise OutputError(
            f"cannot tell the format of {path}: end its name in .csv, .json, .jsonl or .xlsx"
        ) from None


def write(rows: Iterable[Row], file: BinaryIO, form: Format) -> None:
    """Write rows, one at a time."""
    if form == Format.CSV:
        write_csv(rows, COLUMNS, file)
        return
    if form == Format.XLSX:
        from herdlens.files.workbooks import Sheet, write_workbook  # Other runs start faster.

        write_workbook([Sheet("Results", COLUMNS, rows)], file)
        return
    text = utf8_writer(file)
    lines = (json.dumps(row, ensure_ascii=False) for row in rows)
    if form == Format.JSONL:
        for line in lines:
            text.write(line + "\n")
        return
    text.write("[")
    for place, line in enumerate(lines):
        text.write((",\n" if place else "\n") + line)
    text.write("\n]\n")
