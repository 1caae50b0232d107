"""What a vet does to follow a case. Each step leaves a line in its history."""

from datetime import date, timedelta
from typing import Any

from django.utils import timezone

from herdlens.hub.errors import ConflictError
from herdlens.hub.models import Case, CaseEntry, Sample, User, Visit, write_lock

_VISIT_COUNTS = ("examined", "at_risk", "sick", "dead", "vaccinated", "destroyed", "slaughtered")


def assign(case: Case, by: User, *, assignee: User | None, due_on: date | None) -> None:
    with write_lock():
        _refuse_closed(case)
        case.with_merged().update(due_on=None)
        Case.all_objects.filter(id=case.id).update(assignee=assignee, due_on=due_on)
        due = f", with a visit due on {due_on}" if due_on else ""
        _log(case, by, f"Assigned to {assignee or 'nobody'}{due}")


def save_visit(visit: Visit, by: User, **values: Any) -> None:
    """Record a visit, or correct one. A new one meets the due date, unless it is an old one."""
    with write_lock():
        before = describe_visit(visit) if visit.pk else ""
        _save(visit, by, values)
        if visit.case is None:
            return
        if before:
            _log(visit.case, by, f"Corrected the {before} to: {describe_visit(visit)}")
            return
        _log(visit.case, by, f"Recorded a {describe_visit(visit)}")
        met = visit.case.with_merged().exclude(due_on=None)
        if visit.visited_on < timezone.localdate() - timedelta(1):
            met = met.filter(due_on__lte=visit.visited_on)
        met.update(due_on=None)


def save_sample(sample: Sample, by: User, **values: Any) -> None:
    """Record a sample, or its result."""
    with write_lock():
        verb = "Updated" if sample.pk else "Recorded"
        _save(sample, by, values)
        _log(sample.case, by, f"{verb} {describe_sample(sample)}")


def remove(row: Visit | Sample, by: User) -> None:
    """Take back a visit or a sample that was entered by mistake."""
    with write_lock():
        if row.case:
            what = describe_sample(row) if isinstance(row, Sample) else f"the {describe_visit(row)}"
            _log(row.case, by, f"Removed {what}")
        row.delete()


def close(case: Case, by: User, *, closed_on: date, outcome: str) -> None:
    """End a case and its zones. A report of a later day then opens a new one."""
    with write_lock():
        _refuse_closed(case)
        Case.all_objects.filter(id=case.id).update(closed_on=closed_on, due_on=None)
        _log(case, by, f"Closed on {closed_on}", outcome)


def reopen(case: Case, by: User) -> None:
    with write_lock():
        if not Case.all_objects.filter(id=case.id).exclude(closed_on=None).update(closed_on=None):
            raise ConflictError("the case is not closed")
        _log(case, by, "Reopened")


def describe_visit(visit: Visit) -> str:
    return ", ".join(filter(None, (f"visit of {visit.visited_on}", visit_counts(visit))))


def visit_counts(visit: Visit) -> str:
    counts = ((getattr(visit, name), name.replace("_", " ")) for name in _VISIT_COUNTS)
    return ", ".join(f"{count:,} {name}" for count, name in counts if count is not None)


def describe_sample(sample: Sample) -> str:
    test = f"{sample.get_test_display()} for {sample.disease.upper()}"
    return f"sample {sample.code} ({test}): {sample.get_result_display().lower()}"


def _save(row: Visit | Sample, by: User, values: dict[str, Any]) -> None:
    for name, value in values.items():
        setattr(row, name, value)
    row.by = row.by or by
    row.save()


def _refuse_closed(case: Case) -> None:
    if case.closed_on:
        raise ConflictError(f"nothing was saved: the case was closed on {case.closed_on}")


def _log(case: Case, by: User, summary: str, note: str = "") -> None:
    CaseEntry.objects.create(case=case, by=by, summary=summary, note=note)
