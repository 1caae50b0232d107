"""Results as CSV, JSON or JSON Lines."""

import codecs
import csv
import json
import re
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import Any, BinaryIO

from herdlens.errors import OutputError
from herdlens.screening.files import head
from herdlens.screening.result import COLUMNS, Row

_FORMULA_START = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")  # noqa: RUF001  # Full-width too.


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
    # Bytes of a file name that are not UTF-8 come out as \udcXX, which JSON reads back.
    text = codecs.getwriter("utf-8")(file, "backslashreplace")
    if form == Format.CSV:
        plain, quoted = csv.writer(text), csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
        plain.writerow(COLUMNS)
        for row in rows:
            # Some spreadsheets also split at semicolons and tabs, which would start a new cell.
            writer = quoted if re.search(r"[;\t]", row["path"]) else plain
            writer.writerow(spreadsheet_cell(row[c], is_path=c == "path") for c in COLUMNS)
        return
    lines = (json.dumps(row, ensure_ascii=False) for row in rows)
    if form == Format.JSONL:
        for line in lines:
            text.write(line + "\n")
        return
    text.write("[")
    for place, line in enumerate(lines):
        text.write((",\n" if place else "\n") + line)
    text.write("\n]\n")


def spreadsheet_cell(value: Any, *, is_path: bool = False) -> Any:
    """A value that no spreadsheet takes for a formula. A path stays one that programs can open."""
    if isinstance(value, str) and _FORMULA_START.match(value):
        return ("./" if is_path else "'") + value
    return value


def is_result_file(path: Path) -> bool:
    """Whether a file has exactly our columns. One that a user has added a column to does not."""
    text = head(path).decode("utf-8-sig", "replace")
    if text.splitlines()[:1] == [",".join(COLUMNS)]:
        return True
    try:
        first, _ = json.JSONDecoder().raw_decode(text.lstrip("[ \r\n"))
    except (ValueError, RecursionError):
        return False
    return isinstance(first, dict) and tuple(first) == COLUMNS
