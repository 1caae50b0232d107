"""The filters above lists, the map, the curves and the exports."""

import re
from functools import cached_property, partial
from typing import Any, ClassVar
from uuid import UUID

from django import forms
from django.db.models import Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from herdlens.hub.forms import DayField
from herdlens.hub.models import (
    CONFIRMED,
    Case,
    Disease,
    Farm,
    LabResult,
    Report,
    Sample,
    State,
    Team,
    User,
    Visit,
)
from herdlens.hub.reports.schema import digits
from herdlens.hub.view_helpers import valid

_GROUPS = {"confirmed": CONFIRMED, "reviewed": (State.SUSPECTED, *CONFIRMED)}
_GROUP_CHOICES = [("reviewed", "Suspected or confirmed"), ("confirmed", "Confirmed, either way")]
_CASE_STATES = [("", "Any but rejected"), *_GROUP_CHOICES, *State.choices[1:]]
_STATUSES = [("", "Any"), ("active", "Active"), ("closed", "Closed or lapsed")]
_SHORTEST_NUMBER = 4


def _search_field(placeholder: str) -> forms.CharField:
    widget = forms.TextInput({"placeholder": placeholder, "class": "search"})
    return forms.CharField(label="Search", max_length=200, required=False, widget=widget)


class AreaFilter(forms.Form):
    country = forms.CharField(max_length=200, required=False, widget=forms.Select)
    admin1 = forms.CharField(label="Area", max_length=200, required=False, widget=forms.Select)
    team = forms.ModelChoiceField(Team.objects.all(), required=False, empty_label="Any")

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        for name in ("country", "admin1"):
            self.fields[name].widget.choices = partial(self._choices, name)  # Only if shown.

    def area(self, path: str = "") -> Q:
        """For cases and farms, or with a `path` for what refers to them."""
        given = valid(self)
        return Q(**{path + name: given[name] for name in AreaFilter.base_fields if given[name]})

    def area_of_reports(self) -> Q:
        given = valid(self)
        matching = Q(team=given["team"]) if given["team"] else Q()
        for name in ("country", "admin1"):
            if given[name]:
                teams = list(Team.objects.filter(**{name: given[name]}))
                matching &= Q(**{name: given[name]}) | Q(**{name: "", "team__in": teams})
        return matching

    def known(self, name: str) -> list[str]:
        """The countries, or the areas of the chosen country."""
        country = self.data.get("country")
        if name == "country":
            names = {each for each, _ in self._known_areas}
        else:
            names = {area for each, area in self._known_areas if country in (None, "", each)}
        return sorted(names - {""}, key=str.casefold)

    def _choices(self, name: str) -> list[tuple[str, str]]:
        names = dict.fromkeys([*self.known(name), self.data.get(name)])
        return [("", "Any"), *((each, each) for each in names if each)]

    @cached_property
    def _known_areas(self) -> set[tuple[str, str]]:
        tables = (Case.all_objects, Team.objects, Farm.objects.filter(registered=True))
        areas = (table.order_by().values_list("country", "admin1").distinct() for table in tables)
        return {area for found in areas for area in found}


class DiseaseFilter(AreaFilter):
    disease = forms.ChoiceField(choices=[("", "Any"), *Disease.choices], required=False)


class _DatedFilter(DiseaseFilter):
    state = forms.ChoiceField(required=False)
    since = DayField(label="Seen from", required=False)
    until = DayField(label="Seen until", required=False)

    field_order = ("text", "state", "status", "disease")
    #: The column that `since` and `until` are about.
    day: ClassVar[str]

    def conditions(self) -> dict[str, Any]:
        """The filters that reports and cases share, as a query's keywords."""
        given = valid(self)
        state = given["state"]
        conditions = {
            "state__in": _GROUPS.get(state, [state] if state in State.values else None),
            "disease": given["disease"],
            f"{self.day}__gte": given["since"],
            f"{self.day}__lte": given["until"],
        }
        return {name: value for name, value in conditions.items() if value}


class ReportFilter(_DatedFilter):
    state = forms.ChoiceField(
        choices=[("", "Any"), *_GROUP_CHOICES, *State.choices], required=False
    )
    day = "observed_on"

    def reports(self) -> QuerySet[Report]:
        return Report.objects.filter(self.area_of_reports(), **self.conditions())


class QueueFilter(ReportFilter):
    state = forms.ChoiceField(
        label="Show",
        choices=[("", "Waiting"), ("all", "All reports"), *_GROUP_CHOICES, *State.choices],
        required=False,
    )
    text = _search_field("Farm, ear tag, phone, sample or id")

    def reports(self) -> QuerySet[Report]:
        reports = super().reports()
        if text := self.cleaned_data["text"]:
            found = Q(farm_name__icontains=text) | _report_search(text)
            reports = reports.filter(found | Q(case__in=_cases_of(_samples_like(text))))
        if self.cleaned_data["state"]:
            return reports.order_by("-received_at", "id")
        return reports.filter(waiting=True).order_by("-urgency", "received_at", "id")


class CaseFilter(_DatedFilter):
    state = forms.ChoiceField(choices=_CASE_STATES, required=False)
    status = forms.ChoiceField(choices=_STATUSES, required=False)
    cluster = forms.IntegerField(required=False, min_value=1, widget=forms.HiddenInput)
    day = "first_on"

    def cases(self, *, undated: bool = False) -> QuerySet[Case]:
        """With `undated`, those that have no date and would otherwise match."""
        conditions = self.conditions()
        if undated:
            kept = {name: v for name, v in conditions.items() if not name.startswith(self.day)}
            conditions = kept | {"week": None}
        if cluster := self.cleaned_data["cluster"]:
            conditions["cluster__id"] = min(cluster, 2**62)
        ended = Q(closed_on__isnull=False) | Q(ended_on__lte=timezone.localdate())
        status = {"active": ~ended, "closed": ended}.get(self.cleaned_data["status"], Q())
        return self._among().filter(self.area(), status, **conditions)

    def _among(self) -> QuerySet[Case]:
        return Case.objects.all()


class CaseListFilter(CaseFilter):
    """It takes every query that `CaseFilter` does, and picks the same cases for it."""

    state = forms.ChoiceField(
        choices=[*_CASE_STATES, (State.REJECTED.value, "Ruled out")], required=False
    )
    status = forms.ChoiceField(
        choices=[*_STATUSES, ("due", "With a visit to come"), ("awaited", "With a sample awaited")],
        required=False,
    )
    text = _search_field("Farm, ear tag, phone, sample or number")
    assignee = forms.ModelChoiceField(
        User.objects.exclude(role="reporter").order_by("name", "username"),
        label="Assigned to",
        required=False,
        empty_label="Anyone",
    )

    def _among(self) -> QuerySet[Case]:
        given, matching = self.cleaned_data, Q()
        if text := given["text"]:
            reports = Report.objects.filter(_report_search(text)).values("case")
            matching = Q(farm_name__icontains=text) | Q(id__in=reports)
            matching |= Q(id__in=_cases_of(_samples_like(text)))
            if re.fullmatch("[0-9]{1,15}", text):
                matching |= Q(id=int(text))
        if given["assignee"]:
            matching &= Q(assignee=given["assignee"])
        if given["status"] == "due":
            matching &= Q(id__in=visits_to_come().values(lead=Coalesce("merged_into", "id")))
        if given["status"] == "awaited":
            matching &= Q(id__in=_cases_of(Sample.objects.filter(result=LabResult.AWAITED)))
        # A laboratory's answer must find its case even after that was ruled out.
        if text or given["state"] == State.REJECTED or given["status"] == "awaited":
            ruled_out = Q(state=State.REJECTED) & ~Q(merged_into__isnull=False)
            return Case.all_objects.filter(matching, Q(counted=True) | ruled_out)
        return Case.objects.filter(matching)


class FarmFilter(AreaFilter):
    text = _search_field("Name, ear tag or phone")
    show = forms.ChoiceField(
        choices=[("", "All farms"), ("well", "Examined and found well")], required=False
    )
    field_order = ("text", "show")

    def farms(self) -> QuerySet[Farm]:
        farms = Farm.objects.filter(self.area())
        if self.cleaned_data["show"]:
            well = Visit.objects.filter(Q(dead=None) | Q(dead=0), sick=0, case=None)
            farms = farms.filter(id__in=well.values("farm"))
        if text := self.cleaned_data["text"]:
            reports = Report.objects.filter(_report_search(text)).values("farm")
            return farms.filter(Q(display_name__icontains=text) | Q(id__in=reports))
        return farms.filter(merged_into=None)


def visits_to_come() -> QuerySet[Case]:
    """The cases with a due date. One that has become part of another keeps its own."""
    dated = Case.all_objects.filter(due_on__isnull=False, merged_into__closed_on=None)
    return dated.exclude(state=State.REJECTED)


def id_starts(text: str) -> Q:
    """Matches a report's id, or the start of it that pages show."""
    start = text.lower().replace("-", "")
    if not re.fullmatch("[0-9a-f]{8,32}", start):
        return Q(id__in=[])
    return Q(id__range=[UUID(start.ljust(32, fill)) for fill in "0f"])


def _report_search(text: str) -> Q:
    found = Q(ear_tag__icontains=text) | id_starts(text)
    if re.fullmatch(r"[0-9+() .-]+", text) and len(digits(text)) >= _SHORTEST_NUMBER:
        found |= Q(callback_digits__contains=digits(text))
    return found


def _samples_like(text: str) -> QuerySet[Sample]:
    return Sample.objects.filter(code__icontains=text)


def _cases_of(samples: QuerySet[Sample]) -> QuerySet[Any, Any]:
    return samples.values(lead=Coalesce("case__merged_into", "case"))
