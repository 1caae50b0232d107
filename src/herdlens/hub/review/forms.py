"""The forms on a report's page."""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any

from django import forms
from django.utils import timezone

from herdlens.hub.filters import id_starts
from herdlens.hub.models import Disease, Photo, Report, State
from herdlens.hub.pages import DayField
from herdlens.hub.review import labels

_VERDICTS = (State.SUSPECTED, State.VET_CONFIRMED, State.LAB_CONFIRMED, State.REJECTED)


class VersionedForm(forms.Form):
    version = forms.IntegerField(widget=forms.HiddenInput)


def _text(label: str, help_text: str = "") -> forms.CharField:
    widget = forms.Textarea(attrs={"rows": 2, "dir": "auto"})
    return forms.CharField(
        label=label, help_text=help_text, max_length=2000, required=False, widget=widget
    )


class VerdictForm(VersionedForm):
    state = forms.ChoiceField(
        label="Verdict", choices=[(s.value, s.label) for s in _VERDICTS], widget=forms.RadioSelect
    )
    disease = forms.ChoiceField(choices=Disease.choices, required=False, widget=forms.RadioSelect)
    message = _text("Message to the reporter", "Their phone shows it with the verdict.")
    note = _text("Note for vets", "Such as the laboratory's reference.")

    def __init__(self, data: Any, report: Report, photos: Sequence[Photo]) -> None:
        known = ("version", "state", "disease", "message")
        super().__init__(data, initial={name: getattr(report, name) for name in known})
        self._photos = [photo for photo in photos if photo.digest]
        outside = {"form": "verdict"}  # They stand beside their photos.
        for photo in self._photos:
            self.fields[f"choice_{photo.id}"] = forms.ChoiceField(
                label="Class for training",
                choices=labels.CHOICES,
                initial=photo.choice,
                required=False,
                widget=forms.Select(outside),
            )
            self.fields[f"morphology_{photo.id}"] = forms.CharField(
                label="Lesions",
                initial=photo.morphology,
                max_length=200,
                required=False,
                widget=forms.TextInput(outside | {"placeholder": "Such as firm nodules"}),
            )

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        if given.get("state") not in (None, State.REJECTED) and not given.get("disease"):
            self.add_error("disease", "Choose the disease.")
        given["photos"] = {}
        for photo in self._photos:
            chosen = given.pop(f"choice_{photo.id}", ""), given.pop(f"morphology_{photo.id}", "")
            if f"choice_{photo.id}" in self.data:  # Or it arrived after the page was opened.
                given["photos"][photo.id] = chosen
        return given


class CorrectionForm(VersionedForm):
    farm_name = forms.CharField(label="Farm or village", max_length=200, required=False)
    observed_on = DayField(label="Seen on", required=False)
    latitude = forms.FloatField(min_value=-90, max_value=90, required=False)
    longitude = forms.FloatField(min_value=-180, max_value=180, required=False)

    def __init__(self, data: Any, report: Report) -> None:
        initial = {name: getattr(report, name) for name in self.declared_fields}
        super().__init__(data, initial=initial, auto_id="correct_%s")

    def clean(self) -> dict[str, Any]:
        given, latest = self.cleaned_data, timezone.now().date() + timedelta(1)
        place = given.get("latitude"), given.get("longitude")
        if not self.errors and (place.count(None) == 1 or place == (0, 0)):
            self.add_error("longitude", "Give both coordinates of a real place, or neither.")
        if (day := given.get("observed_on")) and not date(1900, 1, 1) <= day <= latest:
            self.add_error("observed_on", "Give a date between 1900 and today.")
        return given


class MergeForm(VersionedForm):
    other = forms.CharField(label="Another report's id", max_length=36)
    #: Absent where the vet typed the id, and so saw no version of that report.
    other_version = forms.IntegerField(required=False, widget=forms.HiddenInput)

    def clean_other(self) -> Report:
        found = Report.objects.filter(id_starts(self.cleaned_data["other"]))[:2]
        if len(found) != 1:
            cause = "Several reports' ids start so: give all of it." if found else "None has it."
            raise forms.ValidationError(cause)
        return found[0]
