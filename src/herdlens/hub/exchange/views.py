"""The pages for importing and exporting."""

from functools import partial

from django import forms
from django.contrib import messages
from django.http import FileResponse, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from herdlens.hub.cases import zones
from herdlens.hub.downloads import attachment, write_features
from herdlens.hub.errors import RefusedError
from herdlens.hub.exchange import collection, exporters, importers
from herdlens.hub.filters import CaseListFilter, ReportFilter
from herdlens.hub.models import Batch, Disease, State
from herdlens.hub.reports import erasure
from herdlens.hub.view_helpers import Request, posted, sentence, status_of, valid

_AS_IT_SAYS = ("", "As the file says")
_MOST_PROBLEMS = 1000


class _ImportForm(forms.Form):
    file = forms.FileField()
    disease = forms.ChoiceField(
        label="Disease of rows that give none",
        choices=[_AS_IT_SAYS, *Disease.choices],
        required=False,
    )
    state = forms.ChoiceField(
        label="State of rows that give none",
        choices=[_AS_IT_SAYS, *State.choices[1:]],
        required=False,
    )
    order = forms.TypedChoiceField(
        label="Order of dates",
        choices=[_AS_IT_SAYS, ("day-first", "Day first"), ("month-first", "Month first")],
        required=False,
        empty_value=None,
    )


class _DownloadForm(forms.Form):
    format = forms.ChoiceField(choices=[(name, name) for name in (*exporters.WRITERS, "zip")])
    exact = forms.BooleanField(required=False)


class _CasesForm(forms.Form):
    format = forms.ChoiceField(choices=[(name, name) for name in exporters.CASE_WRITERS])


def import_page(request: Request) -> HttpResponse:
    form, outcome = _ImportForm(posted(request), request.FILES or None), None
    if form.is_valid():
        upload = form.cleaned_data.pop("file")
        try:
            outcome = importers.import_file(upload.file, upload.name, **form.cleaned_data)
        except RefusedError as error:
            form.add_error("file", sentence(error))
        else:
            form = _ImportForm()  # The next file may be of another disease.
    context = {
        "form": form,
        "outcome": outcome,
        "problems": outcome and outcome.problems()[:_MOST_PROBLEMS],
        "batches": Batch.objects.order_by("-id")[:20],
    }
    return render(request, "hub/exchange/import.html", context, status=status_of(form))


def undo(request: Request, batch_id: int) -> HttpResponse:
    batch = get_object_or_404(Batch, id=batch_id)
    if request.method == "POST":
        messages.success(request, f"Rows taken out: {erasure.undo_import(batch):,}.")
        return redirect("import")
    return render(request, "hub/exchange/undo.html", {"batch": batch})


def export_page(request: Request) -> HttpResponse:
    form = ReportFilter(request.GET)
    reports = form.reports()
    classes = collection.counts(reports)
    context = {
        "form": form,
        "count": reports.count(),
        "case_count": CaseListFilter(request.GET).cases().count(),
        "unlabelled": classes.pop("", 0),
        "classes": classes,
    }
    return render(request, "hub/exchange/export.html", context)


def download(request: Request) -> FileResponse:
    reports, asked = ReportFilter(request.GET).reports(), valid(_DownloadForm(request.GET))
    if (kind := asked["format"]) == "zip":
        return attachment(
            "photos", kind, partial(collection.write_zip, reports, exact=asked["exact"])
        )
    return attachment("reports", kind, partial(exporters.WRITERS[kind], reports))


def download_cases(request: Request) -> FileResponse:
    cases, kind = CaseListFilter(request.GET).cases(), valid(_CasesForm(request.GET))["format"]
    return attachment("cases", kind, partial(exporters.CASE_WRITERS[kind], cases))


def download_zones(request: Request) -> FileResponse:
    features = zones.features(CaseListFilter(request.GET).cases())
    return attachment("zones", "geojson", partial(write_features, features))
