"""The pages on which an administrator publishes models, and vets see how they do."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import redirect, render

from herdlens.hub.errors import RefusedError
from herdlens.hub.filters import ReportFilter
from herdlens.hub.models import Phone, Release
from herdlens.hub.phone_app import model_record
from herdlens.hub.releases import accuracy, publishing
from herdlens.hub.view_helpers import Request, posted, sentence, status_of

_MAX_MODELS = 20


class ModelForm(forms.Form):
    file = forms.FileField(
        label="Model file",
        help_text="The model.onnx of a training run.",
        widget=forms.FileInput(attrs={"accept": ".onnx"}),
    )


class AccuracyFilter(ReportFilter):
    reference = forms.ChoiceField(
        label="Against",
        choices=[("", "Verdicts and results"), ("laboratory", "Laboratory results only")],
        required=False,
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.order_fields(["reference"])
        for name in ("state", "disease"):  # Choosing by the outcome would skew the figures.
            self.fields[name].disabled, self.fields[name].widget = True, forms.HiddenInput()


def model_accuracy(request: Request) -> HttpResponse:
    form = AccuracyFilter(request.GET)
    matching, laboratory = form.reports(), bool(form.cleaned_data["reference"])
    reports, truncated = accuracy.latest_judged(matching, laboratory=laboratory)
    found = accuracy.by_model(accuracy.reference_photos(reports, laboratory=laboratory))
    present = publishing.screener().model.id
    shown = sorted(found, key=lambda model: model != present)[:_MAX_MODELS]
    context = {
        "form": form,
        "present": present,
        "limit": accuracy.MAX_REPORTS if truncated else None,
        "tables": [(model, accuracy.table(found[model])) for model in shown],
    }
    return render(request, "hub/releases/accuracy.html", context)


def models(request: Request) -> HttpResponse:
    form = ModelForm(posted(request), request.FILES or None)
    if form.is_valid():
        upload = form.cleaned_data["file"]
        try:
            release = publishing.submit(upload.file, upload.name, request.user)
        except RefusedError as error:
            form.add_error("file", sentence(error))
        else:
            if release.published_at:
                _announce(request, release)
            return redirect("models")
    phones = Phone.objects.filter(revoked_at=None).values("model").annotate(count=Count("id"))
    releases = Release.objects.exclude(published_at=None)
    context = {
        "form": form,
        "model": model_record.describe(publishing.screener().model),
        "published": publishing.published(),
        "candidate": publishing.candidate(),
        "releases": releases.select_related("by").order_by("-id")[:50],
        "phones": phones.order_by("-count"),
    }
    return render(request, "hub/releases/models.html", context, status=status_of(form))


def roll_back(request: Request, release_id: int) -> HttpResponse:
    messages.success(request, f"Rolled back to {publishing.roll_back(release_id).id}.")
    return redirect("models")


def publish_anyway(request: Request, release_id: int) -> HttpResponse:
    _announce(request, publishing.publish_anyway(release_id))
    return redirect("models")


def discard(request: Request, release_id: int) -> HttpResponse:
    publishing.discard(release_id)
    messages.success(request, "The model was discarded.")
    return redirect("models")


def _announce(request: Request, release: Release) -> None:
    messages.success(request, f"Published {release.model_id}. Phones will offer the update.")
