"""The queue, and a report's page."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.db.models import Count, Q, QuerySet
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.html import format_html

from herdlens.hub import form_drafts
from herdlens.hub.errors import RefusedError
from herdlens.hub.filters import QueueFilter
from herdlens.hub.forms import EditForm
from herdlens.hub.models import Case, Photo, Report, User
from herdlens.hub.reports import erasure, merging, photos, presenters
from herdlens.hub.reports.urgency import CONCERNS
from herdlens.hub.review import services
from herdlens.hub.review.forms import CorrectionForm, MergeForm, VerdictForm, VersionForm
from herdlens.hub.view_helpers import Request, paged_by_id, sentence, valid, with_query

_FORMS = (VerdictForm, CorrectionForm, MergeForm)


def queue(request: Request) -> HttpResponse:
    """For a vet, the most urgent first. For a reporter, their own."""
    form = QueueFilter(request.GET) if request.user.reviews else None
    reports = form.reports() if form else _visible(request.user).order_by("-received_at", "id")
    counted = Report.objects.annotate(
        listed=Count("photos"), arrived=Count("photos", filter=~Q(photos__digest=""))
    )
    page = paged_by_id(request, reports, counted.select_related("team"))
    rows = [(each, CONCERNS[each.concern], presenters.warning_signs(each)) for each in page]
    waiting = form is not None and not form.cleaned_data["state"]
    context = {"form": form, "rows": page, "reports": rows, "waiting": waiting}
    return render(request, "hub/review/queue.html", context)


def report(
    request: Request, report_id: UUID, invalid: EditForm | None = None, status: int = 200
) -> HttpResponse:
    shown = get_object_or_404(_visible(request.user), id=report_id)
    context: dict[str, Any] = {
        "report": shown,
        "concern": CONCERNS[shown.concern],
        "facts": presenters.facts(shown),
    }
    merged = []
    if request.user.reviews:
        typed, merged = form_drafts.take(request), list(shown.merged.all())
        same_farm = shown.farm.reports.filter(merged_into=None).exclude(id=shown.id)
        context |= {
            **{form.section: form(shown, typed) for form in _FORMS},
            **({invalid.section: invalid} if invalid else {}),
            # She has been told of any conflict, unless a slip in the form stopped the save first.
            "version": typed.get("version", shown.version) if invalid else shown.version,
            "merged": [(other, presenters.facts(other)) for other in merged],
            "same_farm": same_farm.exclude(merged=shown).order_by("-received_at")[:10],
            "history": shown.history.select_related("by"),
            "next": _next(request, shown),
        }
    pictures = Photo.objects.filter(report__in=[shown, *merged])
    context["photos"] = [_photo_panel(photo, context.get("verdict")) for photo in pictures]
    return render(request, "hub/review/report.html", context, status=status)


def decide(request: Request, report_id: UUID) -> HttpResponse:
    def save(form: VerdictForm) -> str | None:
        services.decide(report_id, _version(request), request.user, **form.verdict())
        saved = Report.objects.get(id=report_id)
        if saved.waiting:
            messages.warning(request, "Saved, but a photo has arrived since. Look at it too.")
            return None
        text = f"Report {saved.code}: {saved.get_state_display().lower()}."
        if (case := saved.case) and case.counted:
            link = reverse("case", args=[case.id])
            text = format_html('{} Follow it in <a href="{}">{}</a>.', text, link, case)
        messages.success(request, text)
        if "advance" not in request.POST:
            return None
        if CorrectionForm(saved, request.POST).edits:
            messages.warning(request, "Your correction is not saved yet.")
            return None
        most_urgent = _waiting(request).first()
        return _address(request, most_urgent) if most_urgent else reverse("queue")

    return _submit(request, report_id, VerdictForm, save)


def correct(request: Request, report_id: UUID) -> HttpResponse:
    def save(form: CorrectionForm) -> None:
        services.correct(report_id, _version(request), request.user, **form.cleaned_data)
        messages.success(request, "The correction was saved.")

    return _submit(request, report_id, CorrectionForm, save)


def merge(request: Request, report_id: UUID) -> HttpResponse:
    def save(form: MergeForm) -> None:
        other = form.cleaned_data["other"]
        merging.link(other.id, report_id, request.user)
        waits = " It waits for a verdict of its own." * other.waiting
        messages.success(request, f"Report {other.code} is now merged into this one.{waits}")
        if case := Case.objects.filter(reports=other.id).exclude(closed_on=None).first():
            messages.warning(
                request,
                f"It is part of {case}, which was closed on {case.closed_on}, so it has no zones "
                "and no visit due. If the farm has the disease now, reopen the case or separate "
                "the report.",
            )

    return _submit(request, report_id, MergeForm, save)


def separate(request: Request, report_id: UUID) -> HttpResponse:
    try:
        merging.unlink(report_id, request.user)
    except RefusedError as error:
        return _refused(request, report_id, error)
    messages.success(request, "The report stands alone again.")
    return _back(request, report_id)


def erase(request: Request, report_id: UUID) -> HttpResponse:
    shown = get_object_or_404(Report, id=report_id)
    if request.method == "POST":
        erasure.erase(Report.objects.filter(id=report_id))
        messages.success(request, f"Report {shown.code} was deleted.")
        return redirect("queue")
    return render(
        request, "hub/confirm_delete.html", {"what": f"report {shown.code}", "reports": 1}
    )


def photo(request: Request, report_id: UUID, photo_id: UUID) -> HttpResponse:
    return HttpResponse(_stored(request, report_id, photo_id)[1], content_type="image/jpeg")


def heatmap(request: Request, report_id: UUID, photo_id: UUID) -> HttpResponse:
    record, jpeg = _stored(request, report_id, photo_id)
    if not (record.screening or {}).get("evidence"):
        raise Http404
    return HttpResponse(photos.heatmap_of(record, jpeg), content_type="image/jpeg")


def _visible(user: User) -> QuerySet[Report]:
    return Report.objects.all() if user.reviews else Report.objects.filter(phone__reporter=user)


def _stored(request: Request, report_id: UUID, photo_id: UUID) -> tuple[Photo, bytes]:
    owner = get_object_or_404(_visible(request.user), id=report_id)
    record = get_object_or_404(owner.photos, photo_id=photo_id)
    try:
        return record, photos.path_of(report_id, record.digest).read_bytes()
    except FileNotFoundError:
        raise Http404 from None


def _photo_panel(record: Photo, verdict: VerdictForm | None) -> dict[str, Any]:
    names = (f"choice_{record.id}", f"morphology_{record.id}")
    return {
        "record": record,
        "phone": presenters.look(record.sent),
        "hub": record.screening and presenters.look(record.screening),
        "fields": [verdict[name] for name in names if verdict and name in verdict.fields],
    }


def _submit(
    request: Request, report_id: UUID, form_class: Any, save: Callable[[Any], str | None]
) -> HttpResponse:
    """Save one form of a report's page, or show the page again. `save` may say where to go on."""
    form = form_class(get_object_or_404(Report, id=report_id), request.POST, bound=True)
    if not form.is_valid():
        return report(request, report_id, form, 422)
    try:
        onward = save(form)
    except RefusedError as error:
        return _refused(request, report_id, error)
    return redirect(onward) if onward else _back(request, report_id, form)


def _refused(request: Request, report_id: UUID, error: RefusedError) -> HttpResponse:
    messages.error(request, sentence(error))
    return report(request, report_id, status=error.status)


def _back(request: Request, report_id: UUID, *saved: EditForm) -> HttpResponse:
    return form_drafts.redirect_with(request, _address(request, report_id), *saved)


def _version(request: Request) -> int:
    return int(valid(VersionForm(request.POST))["version"])


def _waiting(request: Request) -> QuerySet[Report, UUID]:
    """The queue, under the filters that led to this page."""
    return QueueFilter(request.GET.dict() | {"state": ""}).reports().values_list("id", flat=True)


def _next(request: Request, after: Report) -> UUID | None:
    ids = _waiting(request).exclude(id=after.id)
    alike = ids.filter(urgency=after.urgency)
    return (
        alike.filter(received_at=after.received_at, id__gt=after.id).first()  # Of one import.
        or alike.filter(received_at__gt=after.received_at).first()
        or ids.filter(urgency__lt=after.urgency).first()
        or ids.first()
    )


def _address(request: Request, report_id: UUID) -> str:
    return with_query(request, reverse("report", args=[report_id]))
