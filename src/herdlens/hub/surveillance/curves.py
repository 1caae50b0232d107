"""Epidemic curves, laid out for an SVG chart."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date, timedelta

from django.db.models import Count, QuerySet

from herdlens.hub.models import Case, State

#: From the bottom of a bar to its top.
REVIEWED = (State.LAB_CONFIRMED, State.VET_CONFIRMED, State.SUSPECTED)
_MOST_TICKS = 6

#: For each week or day, the cases in each state.
Bins = dict[date, Counter[str]]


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
    #: In words.
    peak_when: str


def weekly(cases: QuerySet[Case]) -> dict[str, Bins]:
    """For each disease and week, the farms in each state whose case began in that week."""
    counts: dict[str, Bins] = defaultdict(lambda: defaultdict(Counter))
    rows = cases.values_list("disease", "state", "week").annotate(Count("id"))
    for disease, state, week, farms in rows:
        if week:
            counts[disease][week][state] = farms
    return counts


def chart(
    bins: Bins, states: tuple[str, ...], first: date, last: date, *, daily: bool = False
) -> Chart | None:
    """Stacked bars from the week or day `first` to `last`, or nothing if all are empty."""

    def when(day: date) -> str:
        return _day(day) if daily else f"Week of {_day(day)}"

    totals = {day: sum(counts[state] for state in states) for day, counts in sorted(bins.items())}
    if not any(totals.values()):
        return None
    peak_day = max(totals, key=lambda day: totals[day])
    step = _round_step(totals[peak_day] / 4)
    top = step * math.ceil(totals[peak_day] / step)
    width = 1 if daily else 7
    first = min(first, last - timedelta(11 * width))  # A lone bar would fill the chart.
    span = (last - first).days + width
    bars = []
    for day in totals:
        height = 0
        for state in states:
            if farms := bins[day][state]:
                height += farms
                where = ((day - first).days / span, 1 - height / top, farms / top)
                x, y, size = map(_percent, where)
                bars.append((state, x, y, size, f"{when(day)}: {farms:,} {state}"))
    if daily:  # Under the middle of each seventh bar, back from the last.
        days = range(span - 1, -1, -7)
        ticks = [(n + 3 / 7, _day(first + timedelta(n))[:-5]) for n in days]
    else:
        ticks = [((day - first).days, text) for day, text in _ticks(first, last)]
    return Chart(
        bar_width=_percent(width * (6 / 7 if span < 1000 else 1) / span),
        bars=bars,
        levels=[(_percent(1 - level / top), level) for level in range(0, top + 1, step)],
        ticks=[(_percent(position / span), text) for position, text in ticks],
        peak=totals[peak_day],
        peak_when=when(peak_day),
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
