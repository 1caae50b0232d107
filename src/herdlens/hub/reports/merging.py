"""A merge is a link from one report to another. It changes neither, so no open page goes stale."""

from uuid import UUID

from herdlens.hub.errors import ConflictError, GoneError, RefusedError
from herdlens.hub.models import Entry, Report, User, write_lock


def link(report_id: UUID, lead_id: UUID, by: User | None = None) -> None:
    """Merge a report into another."""
    with write_lock():
        report, lead = existing(report_id), existing(lead_id)
        if report == lead:
            raise RefusedError("a report cannot be merged into itself")
        if report.merged_into:
            raise ConflictError(
                f"report {report.code} is already merged into {report.merged_into.code}"
            )
        if top_of(lead) == report:
            raise ConflictError(f"report {lead.code} is already merged into {report.code}")
        Report.objects.filter(id=report.id).update(merged_into=lead)
        summary = f"Merged report {report.code} into this one"
        Entry.objects.create(report=lead, by=by, summary=summary)
        Entry.objects.create(report=report, by=by, summary=f"Merged into report {lead.code}")


def unlink(report_id: UUID, by: User) -> None:
    """Undo a merge."""
    with write_lock():
        report = existing(report_id)
        if (lead := report.merged_into) is None:
            raise ConflictError(f"report {report.code} is not merged into another")
        Report.objects.filter(id=report.id).update(merged_into=None)
        Entry.objects.create(report=lead, by=by, summary=f"Separated report {report.code}")
        Entry.objects.create(report=report, by=by, summary=f"Separated from report {lead.code}")


def top_of(report: Report) -> Report:
    """The report that its merges lead to, which may be itself."""
    while report.merged_into:
        report = report.merged_into
    return report


def existing(report_id: UUID) -> Report:
    if report := Report.objects.filter(id=report_id).first():
        return report
    raise GoneError("the report has been deleted")
