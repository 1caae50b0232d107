"""The forms on a report's page."""

from collections.abc import Mapping
from typing import Any

from django import forms

from herdlens.hub.filters import id_starts
from herdlens.hub.forms import EditForm, PastDayField, check_place, text_area
from herdlens.hub.models import Condition, Disease, Report, State
from herdlens.hub.reports import labels
from herdlens.hub.review import conditions

_VERDICTS = (State.SUSPECTED, State.VET_CONFIRMED, State.LAB_CONFIRMED, State.REJECTED)


class VersionForm(forms.Form):
    version = forms.IntegerField()


class VerdictForm(EditForm):
    section = "verdict"
    state = forms.ChoiceField(
        label="Verdict", choices=[(s.value, s.label) for s in _VERDICTS], widget=forms.RadioSelect
    )
    disease = forms.ChoiceField(choices=Disease.choices, required=False, widget=forms.RadioSelect)
    condition = forms.CharField(
        label="If rejected, what it is instead",
        max_length=60,
        required=False,
        validators=[conditions.validate_name],
        widget=forms.TextInput(
            {"placeholder": "Such as ringworm", "dir": "auto", "list": "conditions"}
        ),
    )
    message = text_area("Message to the reporter", "Their phone shows it with the verdict.")
    withdraw = forms.BooleanField(label="Withdraw that message", required=False)
    note = text_area("Note for vets")

    def __init__(self, report: Report, typed: Mapping[str, Any], *, bound: bool = False) -> None:
        stored = {name: getattr(report, name) for name in ("disease", "condition")}
        stored["state"] = "" if report.state == State.UNREVIEWED else report.state
        arrived = list(report.photos.exclude(digest=""))
        classes = labels.choices()
        beside_photos: dict[str, forms.Field] = {}
        for photo in arrived:
            stored[f"choice_{photo.id}"] = photo.choice
            stored[f"morphology_{photo.id}"] = photo.morphology
            beside_photos[f"choice_{photo.id}"] = forms.ChoiceField(
                label="Class for training", choices=classes, required=False
            )
            beside_photos[f"morphology_{photo.id}"] = forms.CharField(
                label="Lesions",
                max_length=200,
                required=False,
                widget=forms.TextInput({"placeholder": "Such as firm nodules"}),
            )
        super().__init__(stored, typed, bound=bound, extra_fields=beside_photos)
        self.known_conditions = Condition.objects.all()
        # The others arrived after the page was opened.
        self._seen = [photo.id for photo in arrived if f"choice_{photo.id}" in typed]

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        if given.get("state") not in (None, State.REJECTED):
            if not given.get("disease"):
                self.add_error("disease", "Choose the disease.")
            if given.get("condition") and "condition" in self.edits:
                self.add_error("condition", "Another condition goes only with Rejected.")
        return given

    def verdict(self) -> dict[str, Any]:
        """The arguments of `services.decide`."""
        given = self.cleaned_data
        return {
            **{name: given[name] for name in ("state", "disease", "condition", "note")},
            "message": given["message"] or ("" if given["withdraw"] else None),
            "photos": {at: (given[f"choice_{at}"], given[f"morphology_{at}"]) for at in self._seen},
        }


class CorrectionForm(EditForm):
    section = "correction"
    farm_name = forms.CharField(label="Farm or village", max_length=200, required=False)
    observed_on = PastDayField(label="Seen on", required=False)
    latitude = forms.FloatField(min_value=-90, max_value=90, required=False)
    longitude = forms.FloatField(min_value=-180, max_value=180, required=False)
    country = forms.CharField(max_length=200, required=False)
    admin1 = forms.CharField(label="Area", max_length=200, required=False)

    def __init__(self, report: Report, typed: Mapping[str, Any], *, bound: bool = False) -> None:
        stored = {name: getattr(report, name) for name in self.declared_fields}
        super().__init__(stored, typed, bound=bound)
        for name, teams in zip(("country", "admin1"), report.area, strict=True):
            self.fields[name].widget.attrs["placeholder"] = teams

    def clean(self) -> dict[str, Any]:
        check_place(self)
        return self.cleaned_data


class MergeForm(EditForm):
    section = "merge"
    other = forms.CharField(label="Another report's id", max_length=36)

    def __init__(self, report: Report, typed: Mapping[str, Any], *, bound: bool = False) -> None:
        if bound and "pick" in typed:  # A button beside a report of the same farm.
            typed = {**typed, "other": typed["pick"]}
        super().__init__({}, typed, bound=bound)

    def clean_other(self) -> Report:
        found = Report.objects.filter(id_starts(self.cleaned_data["other"]))[:2]
        if len(found) != 1:
            cause = "Several reports' ids start so: give all of it." if found else "None has it."
            raise forms.ValidationError(cause)
        return found[0]
