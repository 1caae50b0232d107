"""Taking in a phone's reports. Each function returns only once what it stored is durable."""

import hashlib
import json
from collections import defaultdict
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from herdlens.files.atomic import durable_write
from herdlens.hub import limits
from herdlens.hub.errors import ConflictError, GoneError, TooManyError, UnknownError
from herdlens.hub.models import (
    Batch,
    Condition,
    Disease,
    Entry,
    Erased,
    Origin,
    Phone,
    Photo,
    Report,
    State,
    write_lock,
)
from herdlens.hub.reports import farms, herd, photos
from herdlens.hub.reports.schema import SentReport, digits
from herdlens.hub.reports.urgency import raise_concern

#: A phone whose clock is earlier than this has lost the time.
_FIRST_YEAR = 2000


def receive(sent: SentReport, phone: Phone | None, batch: Batch | None = None) -> bool:
    """Store a report's text, and say whether it is new. One from a file has no phone."""
    details = sent.model_dump(mode="json", by_alias=True, exclude_none=True)
    digest = hashlib.sha256(json.dumps(details, sort_keys=True).encode()).hexdigest()
    with write_lock():
        _refuse_erased(sent.id)
        if known := Report.objects.filter(id=sent.id).first():
            if known.digest != digest:
                raise ConflictError("the hub already has a report with this id and other content")
            if phone and known.phone_id != phone.pk:
                _adopt(known, phone)
            return False
        if phone:
            _refuse_a_flood(phone)
        _add(sent, Report(id=sent.id, phone=phone, batch=batch, digest=digest), details)
    return True


def receive_photo(reports: QuerySet[Report], report_id: UUID, photo_id: UUID, jpeg: bytes) -> None:
    """Store a photo that one of `reports` lists."""
    digest = hashlib.sha256(jpeg).hexdigest()

    def awaited() -> Photo | None:
        _refuse_erased(report_id)
        listed = Photo.objects.filter(report__in=reports.filter(id=report_id))
        photo = listed.filter(photo_id=photo_id).first()
        if photo is None:
            raise UnknownError("no report from this phone lists that photo")
        if photo.digest not in ("", digest):
            raise ConflictError("the hub already has a photo with this id and other content")
        return None if photo.digest else photo

    path = photos.path_of(report_id, digest)
    if awaited() is None and path.exists():
        return
    upright = photos.cleaned(jpeg)
    with durable_write(path) as file:
        file.write(upright)
    try:
        with write_lock():
            if photo := awaited():
                photo.digest, photo.to_screen = digest, True
                photo.save(update_fields=["digest", "to_screen"])
                reopen(photo.report, "A photo arrived after the report was rejected")
    except GoneError:
        photos.remove_all(report_id)
        raise


def reopen(report: Report, cause: str, finding: str = "") -> None:
    """Put a report back in the queue, if it was rejected or the finding is another disease."""
    report = Report.objects.get(id=report.id)
    differs = finding in Disease.values and finding != report.disease
    if (report.state == State.REJECTED or differs) and not report.waiting:
        Report.objects.filter(id=report.id).update(waiting=True)
        Entry.objects.create(report=report, summary=f"{cause}, so it is back in the queue")


def receipts(reports: QuerySet[Report]) -> list[dict[str, Any]]:
    """What the hub holds of each report, and the vet's verdict."""
    # Reports are read first: one that came between the two queries would seem to lack no photo.
    rows = list(reports.values_list("id", "state", "disease", "message", "condition"))
    advice = dict(Condition.objects.values_list("name", "advice"))
    missing = defaultdict(list)
    awaited = Photo.objects.filter(report__in=reports, digest="")
    for report_id, photo_id in awaited.values_list("report_id", "photo_id"):
        missing[report_id].append(photo_id)
    return [
        {
            "id": report_id,
            "missing_photos": missing[report_id],
            "verdict": _verdict(advice, *verdict),
        }
        for report_id, *verdict in rows
    ]


def _verdict(
    advice: dict[str, str], state: str, disease: str, message: str, condition: str
) -> dict[str, Any] | None:
    if state == State.UNREVIEWED:
        return None
    # The phone would show "Not confirmed: lumpy skin disease", which reads as either.
    named = None if state == State.REJECTED else disease
    verdict: dict[str, Any] = {"status": state, "disease": named, "message": message}
    if condition:
        verdict["condition"] = {"name": condition, "advice": advice.get(condition, "")}
    return verdict


def _adopt(report: Report, phone: Phone) -> None:
    """The report came by file first, or its phone has joined again. It stays its reporter's."""
    if reporter := report.phone and report.phone.reporter_id:
        if phone.reporter_id not in (None, reporter):
            raise ConflictError("the hub already has this report, from the phone's earlier user")
        Phone.objects.filter(id=phone.id).update(reporter=reporter)
    report.phone, report.team_id, report.batch = phone, report.team_id or phone.team_id, None
    report.save(update_fields=["phone", "team", "batch"])


def _add(sent: SentReport, report: Report, details: dict[str, Any]) -> None:
    listed = details.pop("photos")
    report.origin, report.details = Origin.PHONE, details
    report.team_id = report.phone.team_id if report.phone else None
    report.farm_name, report.ear_tag = (sent.farm or "").strip(), (sent.ear_tag or "").strip()
    report.callback_digits = digits(sent.callback_number or "")
    if sent.place and (sent.place.latitude or sent.place.longitude):  # 0, 0 is a failed fix.
        report.latitude, report.longitude = sent.place.latitude, sent.place.longitude
    day, today = datetime.fromisoformat(sent.observed_at).date(), report.received_at.date()
    believable = day.year >= _FIRST_YEAR and day <= today + timedelta(days=1)
    report.observed_on = day if believable else today
    raise_concern(report, [sent.result, *(photo.finding for photo in sent.photos)])
    farms.assign([report])
    report.save(force_insert=True)
    Photo.objects.bulk_create(Photo(report=report, photo_id=p["id"], sent=p) for p in listed)
    if not believable:
        summary = f"The phone gave the date {day}, which cannot be right, so {today} is used"
        Entry.objects.create(report=report, summary=summary)
    if slip := herd.contradiction_in(report):  # A report never changes, so a refusal would lose it.
        summary = f"The phone's counts are left out of all totals: {slip}"
        Entry.objects.create(report=report, summary=summary)


def _refuse_erased(report_id: UUID) -> None:
    if Erased.objects.filter(id=report_id).exists():
        raise GoneError("this report was deleted from the hub")


def _refuse_a_flood(phone: Phone) -> None:
    recent = phone.reports.filter(received_at__gt=timezone.now() - timedelta(hours=1))
    if recent.count() >= limits.REPORTS_AN_HOUR:
        raise TooManyError(f"a phone may send {limits.REPORTS_AN_HOUR} reports an hour")
