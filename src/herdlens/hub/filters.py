"""The filters above lists of reports, the map, the curves and the exports."""

import re
from typing import Any, ClassVar
from uuid import UUID

from django import forms
from django.db.models import Q, QuerySet

from herdlens.hub.forms import DayField
from herdlens.hub.models import CONFIRMED, Case, Disease, Report, State, Team
from herdlens.hub.pages import valid

_GROUPS = {"confirmed": CONFIRMED, "reviewed": (State.SUSPECTED, *CONFIRMED)}
_GROUP_CHOICES = [("reviewed", "Suspected or confirmed"), ("confirmed", "Confirmed, either way")]


class _Filter(forms.Form):
    state = forms.ChoiceField(required=False)
    disease = forms.ChoiceField(choices=[("", "Any"), *Disease.choices], required=False)
    team = forms.ModelChoiceField(Team.objects.all(), required=False, empty_label="Any")
    since = DayField(label="Seen from", required=False)
    until = DayField(label="Seen until", required=False)

    #: The column that `since` and `until` are about.
    day: ClassVar[str]

    def conditions(self) -> dict[str, Any]:
        """The filters that reports and cases share, as a query's keywords."""
        given = valid(self)
        state = given["state"]
        conditions = {
            "state__in": _GROUPS.get(state, [state] if state in State.values else None),
            "disease": given["disease"],
            "team": given["team"],
            f"{self.day}__gte": given["since"],
            f"{self.day}__lte": given["until"],
        }
        return {name: value for name, value in conditions.items() if value}


class ReportFilter(_Filter):
    state = forms.ChoiceField(
        choices=[("", "Any"), *_GROUP_CHOICES, *State.choices], required=False
    )
    day = "observed_on"

    def reports(self) -> QuerySet[Report]:
        return Report.objects.filter(**self.conditions())


class QueueFilter(ReportFilter):
    state = forms.ChoiceField(
        label="Show",
        choices=[("", "Waiting"), ("all", "All reports"), *_GROUP_CHOICES, *State.choices],
        required=False,
    )
    text = forms.CharField(label="Farm, ear tag or id", max_length=200, required=False)

    def reports(self) -> QuerySet[Report]:
        reports = super().reports()
        if text := self.cleaned_data["text"]:
            found = Q(farm_name__icontains=text) | Q(ear_tag__icontains=text)
            reports = reports.filter(found | id_starts(text))
        if self.cleaned_data["state"]:
            return reports.order_by("-received_at", "id")
        return reports.filter(waiting=True).order_by("-urgency", "received_at", "id")


class CaseFilter(_Filter):
    state = forms.ChoiceField(
        choices=[("", "Any but rejected"), *_GROUP_CHOICES, *State.choices[1:]], required=False
    )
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
        return Case.objects.filter(**conditions)


def id_starts(text: str) -> Q:
    """Matches a report's id, or the start of it that pages show."""
    digits = text.lower().replace("-", "")
    if not re.fullmatch("[0-9a-f]{8,32}", digits):
        return Q(id__in=[])
    return Q(id__range=[UUID(digits.ljust(32, fill)) for fill in "0f"])
