"""The page on which an administrator publishes models."""

from django import forms
from django.contrib import messages
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import redirect, render

from herdlens.hub.errors import RefusedError
from herdlens.hub.models import Phone, Release
from herdlens.hub.pages import Request, posted, sentence, status_of
from herdlens.hub.phone_app import model_record
from herdlens.hub.releases import publishing


class ModelForm(forms.Form):
    file = forms.FileField(
        label="Model file",
        help_text="The model.onnx of a training run.",
        widget=forms.FileInput(attrs={"accept": ".onnx"}),
    )


def models(request: Request) -> HttpResponse:
    form = ModelForm(posted(request), request.FILES or None)
    if form.is_valid():
        upload = form.cleaned_data["file"]
        try:
            model = publishing.publish(upload.file, upload.name, request.user)
        except RefusedError as error:
            form.add_error("file", sentence(error))
        else:
            messages.success(request, f"Published {model.id}. Phones will offer the update.")
            return redirect("models")
    phones = Phone.objects.filter(revoked_at=None).values("model").annotate(count=Count("id"))
    context = {
        "form": form,
        "model": model_record.describe(publishing.screener().model),
        "published": publishing.published(),
        "releases": Release.objects.select_related("by").order_by("-id")[:50],
        "phones": phones.order_by("-count"),
    }
    return render(request, "hub/releases/models.html", context, status=status_of(form))


def roll_back(request: Request, release_id: int) -> HttpResponse:
    messages.success(request, f"Rolled back to {publishing.roll_back(release_id).id}.")
    return redirect("models")
