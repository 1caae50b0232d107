"""Weekly epidemic curves, laid out for an SVG chart."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date, timedelta

from django.db.models import Count, QuerySet

from herdlens.hub.models import Case, State

#: From the bottom of a bar to its top.
REVIEWED = (State.LAB_CONFIRMED, State.VET_CONFIRMED, State.SUSPECTED)
_MOST_TICKS = 6

Weeks = dict[date, Counter[str]]


@dataclass(frozen=True)
class Chart:
    """Lengths are percentages of the plot, so that it fits any screen with its text unscaled."""

    bar_width: str
    #: The state, x, y and height of each part of a bar, and its tooltip.
    bars: list[tuple[str, str, str, str, str]]
    #: The position and label of each.
    levels: list[tuple[str, int]]
    ticks: list[tuple[str, str]]
    peak: int
    peak_week: date


def weekly(cases: QuerySet[Case]) -> dict[str, Weeks]:
    """For each disease and week, the farms in each state whose case began in that week."""
    counts: dict[str, Weeks] = defaultdict(lambda: defaultdict(Counter))
    rows = cases.values_list("disease", "state", "week").annotate(Count("id"))
    for disease, state, week, farms in rows:
        if week:
            counts[disease][week][state] = farms
    return counts


def chart(weeks: Weeks, states: tuple[str, ...], first: date, last: date) -> Chart | None:
    """Stacked bars from the week of `first` to that of `last`, or nothing if all are empty."""
    totals = {
        week: sum(counts[state] for state in states) for week, counts in sorted(weeks.items())
    }
    if not any(totals.values()):
        return None
    peak_week = max(totals, key=lambda week: totals[week])
    step = _round_step(totals[peak_week] / 4)
    top = step * math.ceil(totals[peak_week] / step)
    first = min(first, last - timedelta(weeks=11))  # A lone week would fill the chart.
    span = (last - first).days + 7
    bars = []
    for week in totals:
        height = 0
        for state in states:
            if farms := weeks[week][state]:
                height += farms
                where = ((week - first).days / span, 1 - height / top, farms / top)
                x, y, size = map(_percent, where)
                bars.append((state, x, y, size, f"Week of {_day(week)}: {farms:,} {state}"))
    return Chart(
        bar_width=_percent((6 if span < 1000 else 7) / span),
        bars=bars,
        levels=[(_percent(1 - level / top), level) for level in range(0, top + 1, step)],
        ticks=[(_percent((day - first).days / span), text) for day, text in _ticks(first, last)],
        peak=totals[peak_week],
        peak_week=peak_week,
    )


def _ticks(first: date, last: date) -> list[tuple[date, str]]:
    months = range(first.year * 12 + first.month - (first.day == 1), last.year * 12 + last.month)
    every = next(
        (n for n in (1, 2, 3, 6) if len(months) <= n * _MOST_TICKS),
        12 * _round_step(len(months) / 12 / _MOST_TICKS),
    )
    starts = (date(month // 12, month % 12 + 1, 1) for month in months if month % every == 0)
    return [(day, f"{day:%b %Y}" if every < 12 else str(day.year)) for day in starts]


def _round_step(least: float) -> int:
    steps: list[int] = [digit * 10**power for power in range(12) for digit in (1, 2, 5)]
    return next(step for step in steps if step >= least)


def _percent(share: float) -> str:
    return f"{share * 100:.3f}%"


def _day(day: date) -> str:
    return f"{day.day} {day:%b %Y}"
