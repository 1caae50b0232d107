"""The forms with which a vet follows a case, or records a herd."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.db.models import Q
from django.utils import timezone

from herdlens.hub.cases.summary import COUNTS, counts_on
from herdlens.hub.forms import (
    MOST_ANIMALS,
    DayField,
    EditForm,
    PastDayField,
    check_place,
    text_area,
)
from herdlens.hub.models import (
    INCUBATION,
    Case,
    Disease,
    LabResult,
    Role,
    Sample,
    Team,
    User,
    Visit,
)
from herdlens.hub.reports import herd

Typed = Mapping[str, Any]


def _count(label: str, help_text: str = "") -> forms.IntegerField:
    return forms.IntegerField(
        label=label, help_text=help_text, min_value=0, max_value=MOST_ANIMALS, required=False
    )


class AssignmentForm(EditForm):
    section = "assignment"
    assignee = forms.ModelChoiceField(
        User.objects.none(), label="Assigned to", required=False, empty_label="Nobody"
    )
    due_on = DayField(label="Visit due on", required=False)

    def __init__(self, case: Case, typed: Typed, *, bound: bool = False) -> None:
        super().__init__({"assignee": case.assignee_id, "due_on": case.due_on}, typed, bound=bound)
        vets = Q(is_active=True) & ~Q(role=Role.REPORTER) | Q(id=case.assignee_id)
        self.fields["assignee"].queryset = User.objects.filter(vets).order_by("name", "username")  # type: ignore[attr-defined]


class VisitForm(EditForm):
    section = "visit"
    visited_on = PastDayField(label="Visited on")
    examined = _count("Examined")
    at_risk = _count("At risk")
    sick = _count("Sick")
    dead = _count("Dead")
    vaccinated = _count("Vaccinated")
    destroyed = _count("Destroyed")
    slaughtered = _count("Slaughtered")
    notes = text_area("Notes")

    def __init__(self, visit: Visit, typed: Typed, *, bound: bool = False) -> None:
        """`visit` may be a new one that has only its case."""
        stored = {name: getattr(visit, name) for name in VisitForm.base_fields}
        stored["visited_on"] = visit.visited_on or timezone.localdate()
        super().__init__(stored, typed, bound=bound)
        self._case = visit.case and (visit.case.merged_into or visit.case)

    def clean_visited_on(self) -> Any:
        """A slip in the year would put the visit's counts before all the others."""
        day, case = self.cleaned_data["visited_on"], self._case
        edited = "visited_on" in self.edits
        if edited and case and case.first_on and day < case.first_on - INCUBATION[case.disease]:
            raise forms.ValidationError(f"That is long before the case began, on {case.first_on}.")
        return day

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        if self.errors:
            return given
        if not given["notes"] and all(given[name] is None for name in (*COUNTS, "examined")):
            raise forms.ValidationError("Give a count or a note.")
        if self._case is None and given["sick"] is None:
            self.add_error("sick", "Say how many were sick, or 0 if the herd was well.")
            return given
        known = counts_on(self._case.counts if self._case else [], given["visited_on"])
        total, examined = given["at_risk"], given["examined"]
        if total is None and known["at_risk"] is not None:
            total = max(known["at_risk"], examined or 0)
        if slip := herd.contradiction(total, given):
            raise forms.ValidationError(f"{slip.capitalize()}. Check the number at risk.")
        new_sick = (given["sick"] or 0) - (known["sick"] or 0) - (given["dead"] or 0)
        if examined is not None and new_sick > examined:
            self.add_error("sick", f"That is more than can be found in {examined:,} examined.")
        return given


class SampleForm(EditForm):
    section = "sample"
    code = forms.CharField(label="Sample id", max_length=60)
    taken_on = PastDayField(label="Taken on")
    kind = forms.ChoiceField(choices=[("", "Choose"), *Sample.Kind.choices])
    test = forms.ChoiceField(choices=Sample.Test.choices)
    disease = forms.ChoiceField(label="Tested for", choices=Disease.choices)
    result = forms.ChoiceField(choices=LabResult.choices)
    result_on = PastDayField(label="Result given on", required=False)
    serotype = forms.CharField(max_length=60, required=False)

    def __init__(self, sample: Sample, typed: Typed, *, bound: bool = False) -> None:
        """`sample` may be a new one that has only its case."""
        self._case, self._sample = sample.case.merged_into or sample.case, sample
        stored = {name: getattr(sample, name) for name in self.declared_fields}
        if sample.pk is None:
            today = timezone.localdate()
            stored |= {"taken_on": today, "test": Sample.Test.PCR, "disease": self._case.disease}
        super().__init__(stored, typed, bound=bound)

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        if self.errors:
            return given
        if given["result"] == LabResult.AWAITED:
            given["result_on"] = None
        elif given["result_on"] is None:
            given["result_on"] = max(given["taken_on"], timezone.localdate())
        elif given["result_on"] < given["taken_on"]:
            self.add_error("result_on", "That is before the sample was taken.")
        others = Sample.objects.filter(case__in=self._case.with_merged()).exclude(
            id=self._sample.pk
        )
        if others.filter(code__iexact=given["code"], test=given["test"], disease=given["disease"]):
            self.add_error("code", "This case already has that test of that sample.")
        return given


class ClosureForm(EditForm):
    section = "closure"
    closed_on = PastDayField(label="Closed on")
    outcome = text_area("How it ended")

    def __init__(self, case: Case, typed: Typed, *, bound: bool = False) -> None:
        self._earliest = case.last_on
        today = max(filter(None, (timezone.localdate(), case.last_on)))
        super().__init__({"closed_on": today}, typed, bound=bound)

    def clean_closed_on(self) -> Any:
        day = self.cleaned_data["closed_on"]
        if self._earliest and day < self._earliest:
            raise forms.ValidationError(f"It has a report of {self._earliest}, which is later.")
        return day


class FarmForm(EditForm):
    section = "farm"
    name = forms.CharField(label="Farm or village", max_length=200)
    team = forms.ModelChoiceField(Team.objects.all(), required=False, empty_label="None")
    latitude = forms.FloatField(min_value=-90, max_value=90, required=False)
    longitude = forms.FloatField(min_value=-180, max_value=180, required=False)
    country = forms.CharField(max_length=200, required=False)
    admin1 = forms.CharField(label="Area", max_length=200, required=False)

    def clean(self) -> dict[str, Any]:
        check_place(self)
        return self.cleaned_data
