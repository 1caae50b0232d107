"""The queue, and a report's page."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.db.models import Count, Q, QuerySet
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from herdlens.hub.errors import ConflictError, RefusedError
from herdlens.hub.filters import QueueFilter
from herdlens.hub.models import Photo, Report, User
from herdlens.hub.pages import Request, paged, sentence, valid
from herdlens.hub.reports import erasure, merged_fields, photos
from herdlens.hub.reports.urgency import CONCERNS
from herdlens.hub.review import decisions, facts
from herdlens.hub.review.forms import CorrectionForm, MergeForm, VerdictForm, VersionedForm


def queue(request: Request) -> HttpResponse:
    """For a vet, the most urgent first. For a reporter, their own."""
    form = QueueFilter(request.GET) if request.user.reviews else None
    reports = form.reports() if form else _visible(request.user).order_by("-received_at", "id")
    page = paged(request, reports.values_list("id", flat=True))
    ids = list(page)  # Ids first, which an index holds, so that a late page reads no more rows.
    counted = Report.objects.annotate(
        listed=Count("photos"), arrived=Count("photos", filter=~Q(photos__digest=""))
    )
    found = counted.select_related("team").in_bulk(ids)
    rows = [
        (found[each], CONCERNS[found[each].concern], facts.symptoms(found[each]))
        for each in ids
        if each in found
    ]
    waiting = form is not None and not form.cleaned_data["state"]
    context = {"form": form, "rows": page, "reports": rows, "waiting": waiting}
    return render(request, "hub/review/queue.html", context)


def report(request: Request, report_id: UUID, status: int = 200, **forms: Any) -> HttpResponse:
    shown = get_object_or_404(_visible(request.user), id=report_id)
    reviews = request.user.reviews
    if not reviews:
        merged_fields.give_back(shown)  # It may be another reporter's place.
    merged = list(shown.merged.all()) if reviews else []
    pictures = list(Photo.objects.filter(report__in=[shown, *merged]))
    verdict = VerdictForm(forms.get("verdict"), shown, pictures)
    editable = reviews and not shown.merged_into_id
    context: dict[str, Any] = {
        "report": shown,
        "concern": CONCERNS[shown.concern],
        "facts": facts.facts(shown),
        "photos": [_photo_panel(photo, verdict if editable else None) for photo in pictures],
    }
    if reviews:
        same_farm = shown.farm.reports.filter(merged_into=None).exclude(id=shown.id)
        context |= {
            "editable": editable,
            "verdict": verdict,
            "correction": CorrectionForm(forms.get("correction"), shown),
            "merged": [(other, facts.facts(other)) for other in merged],
            "same_farm": same_farm.order_by("-received_at")[:10],
            "history": shown.history.select_related("by"),
            "next": _next(request, shown),
        }
    return render(request, "hub/review/report.html", context, status=status)


def decide(request: Request, report_id: UUID) -> HttpResponse:
    shown = get_object_or_404(Report, id=report_id)
    pictures = Photo.objects.filter(report__in=[shown, *shown.merged.all()])
    form = VerdictForm(request.POST, shown, list(pictures))
    if again := _try(request, report_id, "verdict", form, decisions.decide):
        return again
    shown.refresh_from_db()
    if shown.waiting:
        messages.warning(request, "Saved, but a photo has arrived since. Look at it too.")
        return _to(request, shown.id)
    messages.success(request, f"Report {shown.code}: {shown.get_state_display().lower()}.")
    if "advance" not in request.POST:
        return _to(request, report_id)
    most_urgent = _waiting(request).first()
    return _to(request, most_urgent) if most_urgent else redirect("queue")


def correct(request: Request, report_id: UUID) -> HttpResponse:
    form = CorrectionForm(request.POST, get_object_or_404(Report, id=report_id))
    if again := _try(request, report_id, "correction", form, decisions.correct):
        return again
    messages.success(request, "The correction was saved.")
    return _to(request, report_id)


def merge(request: Request, report_id: UUID) -> HttpResponse:
    try:
        given = valid(MergeForm(request.POST))
        other, seen = given["other"], given["other_version"]
        seen = other.version if seen is None else seen
        decisions.merge(report_id, given["version"], request.user, other.id, seen)
    except RefusedError as error:
        messages.error(request, sentence(error))
        return report(request, report_id, error.status)
    messages.success(request, f"Report {other.code} is now part of this one.")
    return _to(request, report_id)


def separate(request: Request, report_id: UUID) -> HttpResponse:
    decisions.separate(report_id, valid(VersionedForm(request.POST))["version"], request.user)
    messages.success(request, "The report stands alone again, and is back in the queue.")
    return _to(request, report_id)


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
        "phone": facts.look(record.sent),
        "hub": record.screening and facts.look(record.screening),
        "fields": [verdict[name] for name in names] if verdict and record.digest else [],
    }


def _try(
    request: Request, report_id: UUID, name: str, form: VersionedForm, change: Callable[..., None]
) -> HttpResponse | None:
    """Make a change, or show the page again with what the vet typed."""
    typed, status = request.POST.copy(), 422
    try:
        if form.is_valid():
            change(report_id, by=request.user, **form.cleaned_data)
            return None
    except RefusedError as error:
        messages.error(request, sentence(error))
        status = error.status
        if isinstance(error, ConflictError):  # Now that they have been told, they may save again.
            typed["version"] = str(get_object_or_404(Report, id=report_id).version)
    return report(request, report_id, status, **{name: typed})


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


def _to(request: Request, report_id: UUID) -> HttpResponse:
    response = redirect("report", report_id)
    if request.GET:
        response["Location"] += f"?{request.GET.urlencode()}"
    return response
