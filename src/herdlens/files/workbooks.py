"""Tables as Excel workbooks, in which text in any script stays text."""

import math
import re
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from numbers import Real
from typing import IO, Any

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from herdlens.errors import OutputError

#: Excel's limits: the rows below a header, and the UTF-16 units in a cell and in a sheet's name.
MAX_ROWS = 1_048_575
_MAX_CELL = 32_767
_MAX_NAME = 31
_MAX_WIDTH = 60


@dataclass(frozen=True)
class Sheet:
    """A table. Its rows are read once, and only one is held in memory."""

    name: str
    columns: Sequence[str]
    rows: Iterable[Mapping[str, Any]]


def write_workbook(sheets: Iterable[Sheet], file: IO[bytes]) -> None:
    """Write each table to a sheet, and to further sheets if it has more than `MAX_ROWS` rows.

    Numbers, booleans, dates and naive times keep their types. `None` is an empty cell. All else
    is text, times with a UTC offset too, since Excel has no time zones.
    """
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        book = Workbook(file, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        book.set_properties({"created": datetime(2000, 1, 1)})  # The same rows give the same bytes.
        writer = _SheetWriter(book)
        try:
            with book:  # Closing it also closes each sheet's temporary file, after an error too.
                for sheet in sheets:
                    writer.write(sheet)
        except FileCreateError as error:
            raise error.args[0] from None  # The OSError that it wraps.


class _SheetWriter:
    def __init__(self, book: Workbook) -> None:
        self._book = book
        self._header = book.add_format({"bold": True, "quote_prefix": True})
        # With this prefix, text does not turn into a formula or a number when the cell is edited.
        self._text = book.add_format({"quote_prefix": True})
        self._date = book.add_format({"num_format": "yyyy-mm-dd"})
        self._time = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})

    def write(self, sheet: Sheet) -> None:
        worksheets = [self._add_worksheet(sheet)]
        widths = [len(column) for column in sheet.columns]
        for index, row in enumerate(sheet.rows):
            if index and not index % MAX_ROWS:
                worksheets.append(self._add_worksheet(sheet))
            for at, column in enumerate(sheet.columns):
                if (value := row.get(column)) is not None:
                    if self._write_cell(worksheets[-1], index % MAX_ROWS + 1, at, value):
                        raise OutputError(
                            f"the {column} in row {index + 2:,} of {sheet.name} is longer than "
                            f"the {_MAX_CELL:,} characters that a workbook's cell holds: use CSV"
                        )
                    widths[at] = max(widths[at], len(str(value)))
        for worksheet in worksheets:
            for at, width in enumerate(widths):
                worksheet.set_column(at, at, min(width, _MAX_WIDTH) + 2)

    def _add_worksheet(self, sheet: Sheet) -> Any:
        worksheet = self._book.add_worksheet(self._free_name(sheet.name))
        worksheet.freeze_panes(1, 0)
        for at, column in enumerate(sheet.columns):
            worksheet.write_string(0, at, _encodable(column), self._header)
        return worksheet

    def _free_name(self, wanted: str) -> str:
        """The nearest name that Excel allows and no other sheet has."""
        allowed = re.sub(r"[\[\]:*?/\\\x00-\x1f]", " ", _encodable(wanted)).encode("utf-16-le")
        taken = {worksheet.name.casefold() for worksheet in self._book.worksheets()}
        number = 1
        while True:
            suffix = f" ({number})" if number > 1 else ""
            stem = allowed[: 2 * (_MAX_NAME - len(suffix))].decode("utf-16-le", "ignore")
            name = (stem.strip("' ") or "Sheet") + suffix
            if name.casefold() not in taken:
                return name
            number += 1

    def _write_cell(self, worksheet: Any, row: int, column: int, value: Any) -> Any:
        """Returns XlsxWriter's error code, which is 0 unless text was cut short."""
        if isinstance(value, bool):
            return worksheet.write_boolean(row, column, value)
        if isinstance(value, Real | Decimal) and math.isfinite(value):
            return worksheet.write_number(row, column, float(value))
        if isinstance(value, date):
            # Excel's calendar starts in 1900.
            if getattr(value, "tzinfo", None) is None and value.year > 1900:
                style = self._time if isinstance(value, datetime) else self._date
                return worksheet.write_datetime(row, column, value, style)
            value = value.isoformat()
        return worksheet.write_string(row, column, _encodable(str(value)), self._text)


def _encodable(text: str) -> str:
    """Bytes of a file name that are not UTF-8 come out as \\udcXX, as they do in CSV."""
    return text.encode("utf-8", "backslashreplace").decode()
