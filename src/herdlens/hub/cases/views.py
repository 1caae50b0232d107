"""Today's work, the list of cases, and a case's page with its visits and samples."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import F, Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone

from herdlens.hub import form_drafts
from herdlens.hub.cases import services, tasks, zones
from herdlens.hub.cases.forms import AssignmentForm, ClosureForm, SampleForm, VisitForm
from herdlens.hub.cases.summary import counts_on
from herdlens.hub.errors import RefusedError
from herdlens.hub.filters import AreaFilter, CaseListFilter
from herdlens.hub.forms import EditForm
from herdlens.hub.models import Case, CaseEntry, Hub, Report, Sample, Visit, write_lock
from herdlens.hub.reports.presenters import warning_signs
from herdlens.hub.reports.urgency import CONCERNS
from herdlens.hub.view_helpers import Request, paged_by_id, sentence, valid

_MOST_TASKS = 15
_DAYS_AHEAD = 7
_MOST_REPORTS = 50


class _TodayFilter(AreaFilter):
    mine = forms.BooleanField(label="Only my visits and samples", required=False)


def today(request: Request) -> HttpResponse:
    form = _TodayFilter(request.GET)
    urgent = tasks.urgent_reports().filter(form.area_of_reports())
    due = tasks.visits_due(_DAYS_AHEAD).filter(form.area())
    awaited = tasks.samples_awaited().filter(form.area("case__"))
    if valid(form)["mine"]:
        due = due.filter(assignee=request.user)
        awaited = awaited.filter(Q(by=request.user) | Q(case__assignee=request.user))
    context = {
        "form": form,
        "today": timezone.localdate(),
        "days_ahead": _DAYS_AHEAD,
        "totals": {"urgent": urgent.count(), "due": due.count(), "awaited": awaited.count()},
        "urgent": [(r, CONCERNS[r.concern], warning_signs(r)) for r in urgent[:_MOST_TASKS]],
        "due": due.select_related("assignee")[:_MOST_TASKS],
        "awaited": awaited.select_related("case")[:_MOST_TASKS],
        "assignee": request.user.id if form.cleaned_data["mine"] else None,
    }
    return render(request, "hub/cases/today.html", context)


def case_list(request: Request) -> HttpResponse:
    form = CaseListFilter(request.GET)
    latest = form.cases().order_by(F("first_on").desc(nulls_last=True), "-id")
    rows = paged_by_id(request, latest, Case.all_objects.select_related("assignee"))
    context = {"form": form, "rows": rows, "today": timezone.localdate()}
    return render(request, "hub/cases/case_list.html", context)


def case_detail(
    request: Request, case_id: int, invalid: EditForm | None = None, status: int = 200
) -> HttpResponse:
    case, typed = get_case(case_id), form_drafts.take(request)
    rows = list(case.with_merged().select_related("assignee"))
    # A sample that proved this disease may have been taken for another.
    siblings = list(Case.all_objects.filter(index_report=case.index_report_id))
    samples = Q(case__in=rows) | Q(case__in=siblings, disease=case.disease)
    reports = Report.objects.filter(Q(case=case) | Q(id=case.index_report_id))
    latest = reports.order_by("-received_at", "id").prefetch_related("photos")[:_MOST_REPORTS]
    shown: list[EditForm] = [
        AssignmentForm(case, typed),
        VisitForm(Visit(case=case), typed),
        SampleForm(Sample(case=case), typed),
        ClosureForm(case, typed),
        *filter(None, [invalid]),
    ]
    visits = Visit.objects.filter(case__in=rows).select_related("by").reverse()
    context = {
        "case": case,
        "asked_for": case_id,
        "parts": [row for row in rows if row != case],
        "counts": [(n.replace("_", " "), c) for n, c in counts_on(case.counts).items()],
        "reports": [(report, CONCERNS[report.concern]) for report in latest],
        "report_count": reports.count(),
        "visits": [(visit, services.visit_counts(visit)) for visit in visits],
        "samples": Sample.objects.filter(samples),
        "history": CaseEntry.objects.filter(case__in=rows).select_related("by"),
        "has_zones": zones.with_zones(Case.objects.filter(id=case.id)).exists(),
        "radii": zones.radii(Hub.objects.get(), case.disease),
        "today": timezone.localdate(),
        **{form.section: form for form in shown},
    }
    return render(request, "hub/cases/case_detail.html", context, status=status)


def assign(request: Request, case_id: int) -> HttpResponse:
    return _submit(request, case_id, lambda case: case, AssignmentForm, services.assign)


def add_visit(request: Request, case_id: int) -> HttpResponse:
    return _submit(request, case_id, lambda case: Visit(case=case), VisitForm, services.save_visit)


def add_sample(request: Request, case_id: int) -> HttpResponse:
    save = services.save_sample
    return _submit(request, case_id, lambda case: Sample(case=case), SampleForm, save)


def close(request: Request, case_id: int) -> HttpResponse:
    return _submit(request, case_id, lambda case: case, ClosureForm, services.close)


def reopen(request: Request, case_id: int) -> HttpResponse:
    with write_lock():
        services.reopen(get_case(case_id), request.user)
    messages.success(request, "The case is open again.")
    return form_drafts.redirect_with(request, reverse("case", args=[case_id]))


class RecordViews:
    """The page on which a visit or a sample is corrected or removed, and its two actions."""

    def __init__(self, model: Any, form_class: Any, save: Callable[..., None]) -> None:
        self._model, self._form_class, self._save = model, form_class, save

    def show(self, request: Request, record_id: int) -> HttpResponse:
        row = get_object_or_404(self._model, id=record_id)
        return self._render(request, row, self._form_class(row, form_drafts.take(request)))

    def save(self, request: Request, record_id: int) -> HttpResponse:
        with write_lock():
            row = get_object_or_404(self._model, id=record_id)
            form = self._form_class(row, request.POST, bound=True)
            if form.is_valid() and form.edits:
                self._save(row, request.user, **form.cleaned_data)
        if form.errors:
            return self._render(request, row, form, 422)
        messages.success(request, f"The {form.section} was saved.")
        return redirect(self._owner(row))

    def remove(self, request: Request, record_id: int) -> HttpResponse:
        row = get_object_or_404(self._model, id=record_id)
        owner = self._owner(row) if row.case_id else reverse("farms")  # A farm may go with it.
        services.remove(row, request.user)
        messages.success(request, f"The {self._form_class.section} was removed.")
        return redirect(owner)

    def _render(
        self, request: Request, row: Any, form: EditForm, status: int = 200
    ) -> HttpResponse:
        context = {"record": row, "form": form, "owner": self._owner(row)}
        return render(request, "hub/cases/record_form.html", context, status=status)

    def _owner(self, row: Any) -> str:
        if row.case:
            return reverse("case", args=[row.case.merged_into_id or row.case_id])
        return reverse("farm", args=[row.farm_id])


visits = RecordViews(Visit, VisitForm, services.save_visit)
samples = RecordViews(Sample, SampleForm, services.save_sample)


def get_case(case_id: int) -> Case:
    """The case with this id, or the one that it has become part of."""
    case: Case = get_object_or_404(Case.all_objects, id=case_id)
    return case.merged_into or case


def _submit(
    request: Request,
    case_id: int,
    subject_of: Callable[[Case], Any],
    form_class: Any,
    save: Callable[..., None],
) -> HttpResponse:
    """Save one form of a case's page, or show the page again."""
    try:
        with write_lock():
            subject = subject_of(get_case(case_id))
            form = form_class(subject, request.POST, bound=True)
            if form.is_valid():
                save(subject, request.user, **form.cleaned_data)
    except RefusedError as error:
        messages.error(request, sentence(error))
        return case_detail(request, case_id, status=error.status)
    if form.errors:
        messages.error(request, f"The {form.section} was not saved. The reason is beside it.")
        return case_detail(request, case_id, form, 422)
    messages.success(request, f"The {form.section} was saved.")
    return form_drafts.redirect_with(request, reverse("case", args=[case_id]), form)
