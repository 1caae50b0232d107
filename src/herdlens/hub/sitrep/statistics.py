"""The figures of a situation report. docs/hub/sitrep.md defines each."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from typing import Any

from django import forms
from django.db.models import Count, Q, QuerySet, Sum
from django.utils import timezone

from herdlens.hub.cases.rows import case_rows
from herdlens.hub.cases.summary import counts_on
from herdlens.hub.filters import DiseaseFilter
from herdlens.hub.forms import PastDayField
from herdlens.hub.models import CONFIRMED, Case, State
from herdlens.hub.surveillance.curves import REVIEWED, Bins
from herdlens.hub.view_helpers import valid

ANIMALS = ("at_risk", "sick", "dead")
FIGURES = ("new", "active", "closed", "confirmed", *ANIMALS)
CURVE_DAYS = 28
_GROUP = ("country", "admin1", "disease")


class SitrepFilter(DiseaseFilter):
    period = forms.ChoiceField(choices=[("day", "That day"), ("week", "Its week")], required=False)
    day = PastDayField(label="Date", required=False)
    field_order = ("day", "period", "disease")

    def sitrep(self) -> "Sitrep":
        given = valid(self)
        first = last = given["day"] or timezone.localdate()
        if given["period"] == "week":
            first -= timedelta(first.weekday())
            last = min(first + timedelta(6), max(last, timezone.localdate()))
        cases = Case.objects.filter(self.area())
        if given["disease"]:
            cases = cases.filter(disease=given["disease"])
        scope = (given["disease"].upper(), given["team"], given["admin1"], given["country"])
        return Sitrep(
            given["period"] or "day", first, last, ", ".join(map(str, filter(None, scope))), cases
        )


@dataclass
class Sitrep:
    #: A day or a week.
    period: str
    first_on: date
    last_on: date
    #: The filters, in words.
    scope: str
    #: All that pass the filters, of any date and state.
    matching: QuerySet[Case]

    @cached_property
    def cases(self) -> QuerySet[Case]:
        """The suspected and confirmed cases that were open at some time in the period."""
        return self._open_in_period.filter(state__in=REVIEWED)

    @cached_property
    def by_area(self) -> list[dict[str, Any]]:
        ended = Q(ended_on__lte=self.last_on)
        # Sums come from the latest counts, except where those are later than the period.
        later = Q(counted_on__gt=self.last_on)
        groups = self.cases.values(*_GROUP).annotate(
            cases=Count("id"),
            new=Count("id", filter=Q(first_on__gte=self.first_on)),
            closed=Count("id", filter=ended),
            confirmed=Count("id", filter=Q(state__in=CONFIRMED)),
            with_counts=Count("sick", filter=~later),
            **{f"{name}_sum": Sum(name, filter=~later) for name in ANIMALS},
        )
        rows: dict[tuple[str, ...], dict[str, Any]] = {}
        for group in map(dict[str, Any], groups):
            group |= {name: group.pop(f"{name}_sum") for name in ANIMALS}
            group["active"] = group["cases"] - group["closed"]
            rows[tuple(group[name] for name in _GROUP)] = group
        for *key, counts in self.cases.filter(later).values_list(*_GROUP, "counts"):
            then = counts_on(counts, self.last_on)
            if row := rows.get(tuple(key)):
                row |= {name: _sum([row[name], then[name]]) for name in ANIMALS}
                row["with_counts"] += then["sick"] is not None
        # Cases with no area come last.
        return [rows[key] for key in sorted(rows, key=lambda key: [(not k, k) for k in key])]

    @cached_property
    def by_disease(self) -> list[dict[str, Any]]:
        diseases = sorted({row["disease"] for row in self.by_area})
        return [
            {"disease": d} | _totals([row for row in self.by_area if row["disease"] == d])
            for d in diseases
        ]

    @cached_property
    def total(self) -> dict[str, Any]:
        return _totals(self.by_area)

    @cached_property
    def left_out(self) -> dict[str, int]:
        """Cases that the figures do not hold, or hold with no count of the sick."""
        undated = self.matching.filter(state__in=REVIEWED, first_on=None, closed_on=None)
        return {
            "unreviewed": self._open_in_period.filter(state=State.UNREVIEWED).count(),
            "undated": undated.count(),
            "uncounted": self.total["cases"] - self.total["with_counts"],
        }

    @property
    def curve_from(self) -> date:
        return self.last_on - timedelta(CURVE_DAYS - 1)

    @cached_property
    def daily(self) -> dict[str, Bins]:
        """For each disease and day, the cases in each state that began on it."""
        began = self.matching.filter(first_on__range=(self.curve_from, self.last_on))
        rows = began.filter(state__in=REVIEWED).values_list("disease", "first_on", "state")
        days: dict[str, Bins] = defaultdict(lambda: defaultdict(Counter))
        for disease, day, state, count in rows.annotate(Count("id")):
            assert day is not None
            days[disease][day][state] = count
        return dict(sorted(days.items()))

    def outbreaks(self, cases: QuerySet[Case] | None = None) -> Iterator[dict[str, Any]]:
        for row in case_rows(self.cases if cases is None else cases, self.last_on):
            yield row | {"new": row["observed_on"] >= self.first_on}

    @property
    def _open_in_period(self) -> QuerySet[Case]:
        not_ended = Q(ended_on=None) | Q(ended_on__gte=self.first_on)
        return self.matching.filter(not_ended, first_on__lte=self.last_on)


def _totals(rows: list[dict[str, Any]]) -> dict[str, Any]:
    sums = {name: _sum([row[name] for row in rows]) for name in (*FIGURES, "cases", "with_counts")}
    return {name: total if name in ANIMALS else total or 0 for name, total in sums.items()}


def _sum(counts: list[int | None]) -> int | None:
    """Nothing known is not the same as none."""
    known = [count for count in counts if count is not None]
    return sum(known) if known else None
