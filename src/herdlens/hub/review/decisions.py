"""What a vet does to a report. Each change names the version that the vet was looking at."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import date
from uuid import UUID

from django.db.models import F, Q

from herdlens.hub.errors import ConflictError, GoneError, RefusedError
from herdlens.hub.models import Entry, Photo, Report, State, User, write_lock
from herdlens.hub.reports import farms, merged_fields
from herdlens.hub.reports.urgency import raise_concern
from herdlens.hub.review.labels import label_for
from herdlens.hub.surveillance import cases


def decide(
    report_id: UUID,
    version: int,
    by: User,
    *,
    state: str,
    disease: str,
    message: str,
    note: str,
    photos: Mapping[int, tuple[str, str]],
) -> None:
    """Give a verdict. `photos` has the chosen class and the morphology of each that the vet saw."""
    with _editing(report_id, version) as report:
        report.state, report.message = state, message
        report.disease = report.disease if state == State.REJECTED else disease
        report.merged.update(state=state, disease=report.disease, message=message)
        summary = report.get_state_display()
        if state != State.REJECTED:
            summary += f": {report.get_disease_display().lower()}"
        entry = Entry(
            report=report, by=by, summary=summary, state=state, message=message, note=note
        )
        entry.save()
        arrived = Photo.objects.filter(Q(report=report) | Q(report__in=report.merged.all()))
        unseen = False
        for photo in arrived.exclude(digest=""):
            if photo.id in photos:
                photo.choice, photo.morphology = photos[photo.id]
            else:
                unseen = True
                if not photo.label:
                    continue
            photo.label = label_for(photo, state, report.disease)
            photo.save(update_fields=["choice", "morphology", "label"])
        report.waiting = unseen and state == State.REJECTED
        if report.waiting:
            summary = "A photo arrived during the review, so the report stays in the queue"
            Entry.objects.create(report=report, summary=summary)


def correct(
    report_id: UUID,
    version: int,
    by: User,
    *,
    farm_name: str,
    observed_on: date | None,
    latitude: float | None,
    longitude: float | None,
) -> None:
    """Set the farm, date and place right. The history keeps what they were."""
    with _editing(report_id, version, announce=False) as report:
        before = _whereabouts(report)
        report.farm_name, report.observed_on = farm_name, observed_on
        report.latitude, report.longitude = latitude, longitude
        after = _whereabouts(report)
        changed = [name for name in before if before[name] != after[name]]
        if not changed:
            raise RefusedError("the farm, date and place are as they were")
        if lent := merged_fields.borrowed(report):  # The history outlasts the report that lent it.
            before |= dict.fromkeys(lent, "a merged report's")
            report.details["borrowed"] = [name for name in lent if name not in changed]
        if changed != ["date"]:
            farms.move(report)
        changes = (f"the {name} from {before[name]} to {after[name]}" for name in changed)
        Entry.objects.create(report=report, by=by, summary=f"Corrected {', and '.join(changes)}")


def merge(report_id: UUID, version: int, by: User, other_id: UUID, other_version: int) -> None:
    """Make another report part of this one. It leaves the queue, and shares this one's verdict."""
    if other_id == report_id:
        raise RefusedError("a report cannot be merged into itself")
    with _editing(report_id, version) as report, _editing(other_id, other_version) as other:
        verdict = (report.state, report.disease)
        if other.state != State.UNREVIEWED and (other.state, other.disease) != verdict:
            raise RefusedError(
                f"report {other.code} has a verdict that this one would replace. Merge this "
                "report into that one, or give both the same verdict first"
            )
        # A verdict that was given without the other's evidence must not bury what that shows.
        if other.state != State.UNREVIEWED:
            report.waiting |= other.waiting
        elif report.state != State.UNREVIEWED:
            another_disease = other.disease not in ("", report.disease)
            report.waiting |= report.state == State.REJECTED or another_disease
            other.state, other.disease = verdict
            other.merged.update(state=report.state, disease=report.disease)
        other.merged.update(merged_into=report, version=F("version") + 1)
        other.merged_into, other.waiting = report, False
        merged_fields.settle(other)
        raise_concern(report, [other.concern])
        report.urgency = max(report.urgency, other.urgency)
        had = merged_fields.borrowed(report)
        merged_fields.settle(report)
        gained = [
            f", with its {kind}" for kind in merged_fields.borrowed(report) if kind not in had
        ]
        summary = f"Merged report {other.code} into this one{''.join(gained)}"
        Entry.objects.create(report=report, by=by, summary=summary)
        Entry.objects.create(report=other, by=by, summary=f"Merged into report {report.code}")


def separate(report_id: UUID, version: int, by: User) -> None:
    """Undo a merge. The report goes back to the queue with no verdict."""
    with _editing(report_id, version, merged=True) as report:
        lead = report.merged_into
        assert lead is not None
        Entry.objects.create(report=lead, by=by, summary=f"Separated report {report.code}")
        Entry.objects.create(report=report, by=by, summary=f"Separated from report {lead.code}")
        report.merged_into, report.state, report.message = None, State.UNREVIEWED, ""
        report.waiting = True
        report.photos.update(label="")
        raise_concern(report, [])
        report.save()
        with _editing(lead.id, lead.version, announce=False) as left:
            merged_fields.settle(left)


@contextmanager
def _editing(
    report_id: UUID, version: int, *, merged: bool = False, announce: bool = True
) -> Iterator[Report]:
    with write_lock():
        report = Report.objects.filter(id=report_id).first()
        if report is None:
            raise GoneError("the report has been deleted")
        if report.version != version:
            raise ConflictError(_what_changed(report))
        if (report.merged_into_id is not None) != merged:
            raise RefusedError(f"report {report.code} is {'not ' * merged}merged into another")
        farm_before = report.farm_id
        yield report
        report.version += 1
        report.save()
        cases.recount({farm_before, report.farm_id}, announce=announce)


def _what_changed(report: Report) -> str:
    last = report.history.last()
    change = f"{last.by or 'the hub'} changed it ({last.summary})" if last else "it changed"
    return f"nothing was saved: while you had report {report.code} open, {change}"


def _whereabouts(report: Report) -> dict[str, str]:
    return {
        "farm": f"“{report.farm_name}”" if report.farm_name else "none",
        "date": str(report.observed_on or "none"),
        "place": " ".join(map(str, report.place or ["none"])),
    }
