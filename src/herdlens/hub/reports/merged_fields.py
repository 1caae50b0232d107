"""A report with no date or no place has that of one merged into it, for as long as that lasts."""

from herdlens.hub.models import Report
from herdlens.hub.reports import farms

_COLUMNS = {"date": ("observed_on",), "place": ("latitude", "longitude")}


def borrowed(report: Report) -> list[str]:
    """Which of "date" and "place" are another report's."""
    return list(report.details.get("borrowed", ()))


def give_back(report: Report) -> None:
    """Blank what it borrowed, without saving."""
    for kind in report.details.pop("borrowed", ()):
        for column in _COLUMNS[kind]:
            setattr(report, column, None)


def settle(report: Report) -> None:
    """Borrow afresh from the reports that are merged into it now, and save it."""
    before = report.place
    give_back(report)
    for kind, columns in _COLUMNS.items():
        lenders = report.merged.exclude(**{columns[0]: None}).order_by("received_at", "id")
        if getattr(report, columns[0]) is None and (lender := lenders.first()):
            report.details["borrowed"] = [*borrowed(report), kind]
            for column in columns:
                setattr(report, column, getattr(lender, column))
    report.save()
    if report.place != before:
        farms.move(report)
