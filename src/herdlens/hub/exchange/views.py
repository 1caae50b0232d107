"""The pages for importing and exporting."""

import tempfile
from contextlib import ExitStack

from django import forms
from django.contrib import messages
from django.http import FileResponse, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone

from herdlens.hub.errors import RefusedError
from herdlens.hub.exchange import collection, exporters, importers
from herdlens.hub.filters import ReportFilter
from herdlens.hub.models import Batch, Disease, State
from herdlens.hub.pages import Request, posted, sentence, status_of, valid
from herdlens.hub.reports import erasure
from herdlens.hub.runtime.config import current

_AS_IT_SAYS = ("", "As the file says")
_MOST_PROBLEMS = 1000
_TYPES = {"csv": "text/csv; charset=utf-8", "geojson": "application/geo+json", "zip": None}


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
    format = forms.ChoiceField(choices=[(name, name) for name in _TYPES])
    exact = forms.BooleanField(required=False)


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
        "unlabelled": classes.pop("", 0),
        "classes": classes,
    }
    return render(request, "hub/exchange/export.html", context)


def download(request: Request) -> FileResponse:
    """It goes by way of the disk, so that memory stays small and a failure is not half a file."""
    reports, asked = ReportFilter(request.GET).reports(), valid(_DownloadForm(request.GET))
    kind = asked["format"]
    with ExitStack() as cleanup:
        file = cleanup.enter_context(tempfile.TemporaryFile(dir=current().folder))
        if kind == "zip":
            collection.write_zip(reports, file, exact=asked["exact"])
        else:
            exporters.WRITERS[kind](reports, file)
        cleanup.pop_all()
    file.seek(0)
    name = f"herdlens-{'photos' if kind == 'zip' else 'reports'}-{timezone.now():%Y-%m-%d}.{kind}"
    return FileResponse(file, as_attachment=True, filename=name, content_type=_TYPES[kind])
