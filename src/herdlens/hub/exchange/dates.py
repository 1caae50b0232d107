"""Dates as files spell them. Whether the day or the month comes first is settled once a file."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime
from typing import Literal, TypeAlias

from dateutil import parser

from herdlens.hub.errors import RefusedError
from herdlens.hub.exchange.tables import EMPRES, Row

Order: TypeAlias = Literal["day-first", "month-first"]

_NUMERIC = re.compile(r"(\d\d?)[/.\- ]+(\d\d?)[/.\- ]+(\d{4}|\d\d)\b")
_EMPRES_STYLE = re.compile(r"\d\d/\d\d/\d{4}")


def order_of(rows: Sequence[Row]) -> Order | None:
    """The order that the file's dates show, or `None` if it has none for which that matters."""
    shown: dict[Order, str] = {}
    doubtful, as_published = "", True
    for row in rows:
        for text in (row.cells.get("date", ""), row.cells.get("reported", "")):
            if match := _NUMERIC.match(text):
                first, second, where = int(match[1]), int(match[2]), f"{text} on line {row.line}"
                as_published &= EMPRES in row.cells and bool(_EMPRES_STYLE.fullmatch(text))
                if min(first, second) <= 12 < max(first, second) <= 31:
                    shown.setdefault("day-first" if first > 12 else "month-first", where)
                elif first != second and max(first, second) <= 12:
                    doubtful = doubtful or where
    if len(shown) == 2:
        raise RefusedError(
            f"its dates are mixed: {shown['day-first']} has the day first, and "
            f"{shown['month-first']} the month. Mend them, or choose the order of dates (--dates)"
        )
    if doubtful and not shown and not as_published:
        raise RefusedError(
            f"it does not show whether {doubtful} has the day or the month first: "
            "choose the order of dates (--dates)"
        )
    return next(iter(shown), "day-first" if doubtful else None)


def read_time(text: str, order: Order | None) -> datetime:
    """A date, perhaps with a time, as the clocks of its place showed it."""
    with suppress(ValueError):
        return datetime.fromisoformat(text).replace(tzinfo=None)
    match = _NUMERIC.match(text)
    with suppress(ValueError, OverflowError, ArithmeticError):
        day_first = bool(match) and order != "month-first"
        # Two different defaults show up a date that lacks a part.
        one, other = (
            parser.parse(text[:100], default=default, dayfirst=day_first, ignoretz=True)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        )
        # dateutil swaps day and month, unasked, where the order given does not fit.
        if one == other and (not match or one.day == int(match[1 if day_first else 2])):
            return one
    if text.isdecimal():
        raise RefusedError(f"the date {text[:40]} is a plain number: format its column as dates")
    raise RefusedError(f"{text[:40]!r} is not a whole{f' {order}' if match and order else ''} date")


def check_believable(day: date, today: date) -> None:
    if day.year < 1900 or (day - today).days > 1:
        raise RefusedError(f"the date {day} is {'in the future' if day > today else 'before 1900'}")
