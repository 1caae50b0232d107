"""What a vet does to a report. Each function changes that report and no other."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from herdlens.hub.errors import ConflictError, RefusedError
from herdlens.hub.models import Entry, Report, State, User, write_lock
from herdlens.hub.reports import farms, merging
from herdlens.hub.reports.labels import label_for
from herdlens.hub.review import conditions


def decide(
    report_id: UUID,
    version: int,
    by: User,
    *,
    state: str,
    disease: str,
    condition: str,
    message: str | None,
    note: str,
    photos: Mapping[int, tuple[str, str]],
) -> None:
    """Give a verdict. `photos` has the chosen class and the morphology of each that the vet saw.

    A message belongs to the verdict that it came with. With `None`, the phone keeps the one that
    it has only if the verdict stays the same.
    """
    with _editing(report_id, version) as report:
        before = report.state, report.disease, report.condition
        report.state, report.reviewed_by = state, by
        other = (
            conditions.get_or_create(condition) if condition and state == State.REJECTED else None
        )
        if state == State.REJECTED:
            report.condition = named = other.name if other else ""
        else:
            report.disease, report.condition = disease, ""
            named = report.get_disease_display().lower()
        if message is not None or before != (report.state, report.disease, report.condition):
            report.message = message or ""
        summary = ": ".join(filter(None, (report.get_state_display(), named)))
        Entry.objects.create(
            report=report, by=by, summary=summary, state=state, message=report.message, note=note
        )
        unseen = False
        for photo in report.photos.exclude(digest=""):
            if photo.id in photos:
                photo.choice, photo.morphology = photos[photo.id]
            else:
                unseen = True
                if not photo.label:
                    continue
            photo.label = label_for(photo, state, report.disease, other)
            photo.save(update_fields=["choice", "morphology", "label"])
        report.waiting = unseen and state == State.REJECTED
        if report.waiting:
            summary = "A photo arrived during the review, so the report stays in the queue"
            Entry.objects.create(report=report, summary=summary)


def correct(report_id: UUID, version: int, by: User, **values: Any) -> None:
    """Set the farm, date, place or area right. The history keeps what they were."""
    with _editing(report_id, version) as report:
        before = _whereabouts(report)
        for name, value in values.items():
            setattr(report, name, value)
        after = _whereabouts(report)
        changed = [name for name in before if before[name] != after[name]]
        if not changed:
            raise RefusedError("the farm, date, place and area are as they were")
        if {"farm", "place"} & set(changed):
            farms.move(report)
        changes = (f"the {name} from {before[name]} to {after[name]}" for name in changed)
        Entry.objects.create(report=report, by=by, summary=f"Corrected {', and '.join(changes)}")


@contextmanager
def _editing(report_id: UUID, version: int) -> Iterator[Report]:
    """A report to change, if it is still at the version that the vet was looking at."""
    with write_lock():
        report = merging.existing(report_id)
        if report.version != version:
            raise ConflictError(_what_changed(report))
        yield report
        report.version += 1
        report.save()


def _what_changed(report: Report) -> str:
    last = report.history.last()
    change = f"{last.by or 'the hub'} changed it ({last.summary})" if last else "it changed"
    return (
        f"nothing was saved: while you had report {report.code} open, {change}. What you typed is "
        "kept below, and saving again changes only that"
    )


def _whereabouts(report: Report) -> dict[str, str]:
    def quoted(text: str) -> str:
        return f"“{text}”" if text else "none"

    return {
        "farm": quoted(report.farm_name),
        "date": str(report.observed_on or "none"),
        "place": " ".join(map(str, report.place or ["none"])),
        "country": quoted(report.country),
        "area": quoted(report.admin1),
    }
