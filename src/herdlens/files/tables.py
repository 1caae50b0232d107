"""Reading and writing CSV files, in which users' text stays text."""

import codecs
import csv
import io
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO

# The phone has the same guard. Both are tested on web/app/src/checks/formula-cases.json.
_FORMULA_START = re.compile(
    r"[\s\x00-\x1f\x7f-\x9f\ufeff]*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r\n]"  # Full-width too.
)
_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")
#: How far down a table's header may stand, below a title.
TITLE_LINES = 30


@dataclass(frozen=True)
class Header:
    """The line of a CSV file that names its columns."""

    #: The line on which it ends, counted from 1.
    line: int
    delimiter: str
    names: tuple[str, ...]


class CsvError(ValueError):
    """A row cannot be parsed. The message starts with its line."""

    def __init__(self, line: int, cause: csv.Error) -> None:
        super().__init__(f"line {line} is not valid CSV ({cause}): check its quotes")


def find_header(text: str, is_header: Callable[[tuple[str, ...]], bool]) -> Header | None:
    """The first line, with the first delimiter, that gives names which the caller accepts."""
    lines = io.StringIO(text[:1_000_000], newline=None).readlines()
    for at, line in enumerate(lines[:TITLE_LINES]):
        for delimiter in ",;\t|":
            if is_header(tuple(next(_reader([line[:100_000]], delimiter), []))):
                # A quoted name may go on in the next line.
                rows = _reader(lines[at:], delimiter, strict=True)
                try:
                    names = tuple(next(rows))
                except csv.Error as error:
                    raise CsvError(at + 1, error) from error
                return Header(at + rows.line_num, delimiter, names)
    return None


def read_csv(text: str, header: Header) -> Iterator[tuple[int, list[str]]]:
    """The rows below the header, each with the line on which it starts."""
    lines = itertools.islice(io.StringIO(text, newline=None), header.line, None)
    rows = _reader(lines, header.delimiter, strict=True)
    line = header.line + 1
    try:
        for row in rows:
            yield line, row
            line = header.line + rows.line_num + 1
    except csv.Error as error:  # An open quote swallows the rows after it.
        raise CsvError(line, error) from error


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


def _reader(lines: Iterable[str], delimiter: str, *, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
