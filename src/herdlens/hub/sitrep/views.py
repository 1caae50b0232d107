"""The situation report's page, and its files."""

from functools import partial

from django import forms
from django.http import FileResponse, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from herdlens.hub.downloads import attachment
from herdlens.hub.sitrep import documents
from herdlens.hub.sitrep.statistics import SitrepFilter
from herdlens.hub.view_helpers import Request, valid

_MOST_ROWS = 200


class _DownloadForm(forms.Form):
    format = forms.ChoiceField(choices=[(name, name) for name in documents.WRITERS])


def sitrep(request: Request) -> HttpResponse:
    default = {"period": "day", "day": timezone.localdate()}
    form = SitrepFilter(default | request.GET.dict())
    form.initial = default
    context = documents.page_context(form.sitrep(), _MOST_ROWS) | {"form": form, "linked": True}
    return render(request, "hub/sitrep/sitrep.html", context)


def download(request: Request) -> FileResponse:
    report, kind = SitrepFilter(request.GET).sitrep(), valid(_DownloadForm(request.GET))["format"]
    write = partial(documents.WRITERS[kind], report)
    return attachment("sitrep", kind, write, day=report.last_on)
