"""The pages on which vets name other conditions, and say what to do about each."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from herdlens.hub.forms import EditForm, text_area
from herdlens.hub.models import Condition, Photo, write_lock
from herdlens.hub.review import conditions
from herdlens.hub.view_helpers import Request, paged, status_of


class ConditionForm(EditForm):
    section = "condition"
    name = forms.CharField(
        max_length=60,
        validators=[conditions.validate_name],
        widget=forms.TextInput({"dir": "auto"}),
    )
    advice = text_area("Advice", "Phones show it as it is written, so use the farmers' language.")

    def __init__(self, request: Request, stored: Mapping[str, Any]) -> None:
        super().__init__(stored, request.POST, bound=request.method == "POST")


def condition_list(request: Request) -> HttpResponse:
    form = ConditionForm(request, {})
    if form.is_valid():
        with write_lock():
            if known := conditions.find(form.cleaned_data["name"]):
                form.add_error("name", f"There is already a condition called {known}.")
            else:
                conditions.update(
                    conditions.get_or_create(form.cleaned_data["name"]), **form.cleaned_data
                )
                return redirect("conditions")
    page = paged(request, Condition.objects.all())
    labelled = Photo.objects.filter(label__in=[condition.label for condition in page])
    photos = dict(labelled.order_by().values_list("label").annotate(Count("id")))
    context = {
        "form": form,
        "rows": page,
        "conditions": [(condition, photos.get(condition.label, 0)) for condition in page],
    }
    return render(request, "hub/review/conditions.html", context, status=status_of(form))


def edit(request: Request, condition_id: int) -> HttpResponse:
    with write_lock():
        condition = get_object_or_404(Condition, id=condition_id)
        form = ConditionForm(request, vars(condition))
        if form.is_valid():
            messages.success(request, f"Saved {conditions.update(condition, **form.cleaned_data)}.")
            return redirect("conditions")
    context = {"condition": condition, "form": form}
    return render(request, "hub/review/condition.html", context, status=status_of(form))


def delete(request: Request, condition_id: int) -> HttpResponse:
    condition = get_object_or_404(Condition, id=condition_id)
    conditions.delete(condition)
    messages.success(request, f"Removed {condition}.")
    return redirect("conditions")
