"""Farms, herds that were examined with no case, and the farms in a case's zones."""

from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.db.models import Q
from django.http import FileResponse, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone

from herdlens.files.tables import write_csv
from herdlens.files.workbooks import Sheet, write_workbook
from herdlens.hub import form_drafts
from herdlens.hub.cases import farm_rows, services, zones
from herdlens.hub.cases.forms import FarmForm, VisitForm
from herdlens.hub.cases.views import get_case
from herdlens.hub.downloads import attachment, write_features
from herdlens.hub.errors import RefusedError
from herdlens.hub.filters import FarmFilter
from herdlens.hub.models import Case, Farm, Hub, Report, Visit, write_lock
from herdlens.hub.reports import farms
from herdlens.hub.reports.urgency import CONCERNS
from herdlens.hub.view_helpers import Request, paged, valid


class _ZoneFile(forms.Form):
    format = forms.ChoiceField(choices=[(name, name) for name in ("csv", "xlsx", "geojson")])


def farm_list(request: Request) -> HttpResponse:
    form = FarmFilter(request.GET)
    page = paged(request, form.farms().order_by("display_name", "id").values_list("id", flat=True))
    context = {"form": form, "rows": page, "farms": farm_rows.described(list(page))}
    return render(request, "hub/cases/farm_list.html", context)


def farm_detail(request: Request, farm_id: UUID, invalid: VisitForm | None = None) -> HttpResponse:
    farm = get_object_or_404(Farm, id=farm_id)
    # Lists of ids, as PostgreSQL would scan the whole table for an OR with a subquery.
    merged = list(Report.objects.filter(merged_into__farm=farm).values_list("id", flat=True))
    elsewhere = set(farm.reports.exclude(case=None).values_list("case", flat=True))
    reports = Report.objects.filter(Q(farm=farm) | Q(id__in=merged))
    page = paged(request, reports.order_by("-received_at", "id").prefetch_related("photos"))
    rows = Case.all_objects.filter(Q(farm=farm) | Q(id__in=elsewhere))
    cases = list(rows.filter(merged_into=None).select_related("assignee").order_by("-id"))
    followed = Case.all_objects.filter(Q(id__in=[c.id for c in cases]) | Q(merged_into__in=cases))
    visits = Visit.objects.filter(Q(farm=farm) | Q(case__in=list(followed)))
    context = {
        "farm": farm,
        "facts": farm_rows.described([farm.id])[0],
        "cases": cases,
        "today": timezone.localdate(),
        "rows": page,
        "reports": [(report, CONCERNS[report.concern]) for report in page],
        "visits": [
            (visit, services.visit_counts(visit))
            for visit in visits.select_related("by", "case").reverse()
        ],
        "visit": invalid or VisitForm(Visit(), form_drafts.take(request)),
    }
    return render(request, "hub/cases/farm_detail.html", context, status=422 if invalid else 200)


def add_visit(request: Request, farm_id: UUID) -> HttpResponse:
    form = VisitForm(Visit(), request.POST, bound=True)
    if not form.is_valid():
        return farm_detail(request, farm_id, form)
    with write_lock():
        return _record(request, get_object_or_404(Farm, id=farm_id), form)


def new_herd(request: Request, *, bound: bool = False) -> HttpResponse:
    """A visit to a farm that may never have sent a report."""
    typed = form_drafts.take(request)
    farm, visit = FarmForm({}, typed, bound=bound), VisitForm(Visit(), typed, bound=bound)
    if farm.is_valid() and visit.is_valid():
        with write_lock():
            return _record(request, farms.register(**farm.cleaned_data), visit)
    context = {"farm": farm, "visit": visit}
    return render(request, "hub/cases/farm_form.html", context, status=422 if bound else 200)


def add_herd(request: Request) -> HttpResponse:
    return new_herd(request, bound=True)


def zone_farms(request: Request, case_id: int) -> HttpResponse:
    case = get_case(case_id)
    radii, neighbours = _neighbours(case)
    page = paged(request, neighbours)
    context = {
        "case": case,
        "has_zones": zones.with_zones(Case.objects.filter(id=case.id)).exists(),
        "zones": [
            (kind, km, sum(n.zone == kind for n in neighbours)) for kind, km in radii.items()
        ],
        "rows": page,
        "farms": list(farm_rows.in_zones(list(page))),
    }
    return render(request, "hub/cases/zone_farms.html", context)


def zone_download(request: Request, case_id: int) -> FileResponse:
    case, kind = get_case(case_id), valid(_ZoneFile(request.GET))["format"]

    def write(file: Any) -> None:
        if kind == "geojson":
            write_features(zones.features(Case.objects.filter(id=case.id)), file)
            return
        rows = farm_rows.in_zones(_neighbours(case)[1])
        if kind == "csv":
            write_csv(rows, farm_rows.ZONE_COLUMNS, file)
        else:
            write_workbook([Sheet("Farms", farm_rows.ZONE_COLUMNS, rows)], file)

    return attachment(f"case-{case.id}-zones", kind, write)


def _neighbours(case: Case) -> tuple[dict[str, float], list[zones.Neighbour]]:
    if case.place is None:
        raise RefusedError("this case has no place. Give one by correcting its report")
    radii = zones.radii(Hub.objects.get(), case.disease)
    return radii, zones.farms_within(case.place, radii)


def _record(request: Request, farm: Farm, form: VisitForm) -> HttpResponse:
    visit = Visit(farm=farm)
    services.save_visit(visit, request.user, **form.cleaned_data)
    if visit.found_well:
        messages.success(request, "The visit was saved. The herd was well, so it is no case.")
    else:
        text = "The visit was saved, but it counts in no case. To open one, send a report."
        messages.warning(request, text)
    return redirect(reverse("farm", args=[farm.id]))
