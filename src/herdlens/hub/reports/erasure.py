"""Deleting reports for good."""

from axes.utils import reset as forget_attempts
from django.db import connection
from django.db.models import ProtectedError, QuerySet

from herdlens.hub.models import Batch, Erased, Invitation, Origin, Phone, Report, User, write_lock
from herdlens.hub.reports import photos

_BATCH_SIZE = 500


def erase(reports: QuerySet[Report]) -> int:
    """Delete reports with their photos and history. Only their ids stay, to keep them out."""
    return _delete(reports, remember=True)


def erase_phone(phone: Phone) -> int:
    """Delete a phone and all that it sent."""
    with write_lock():
        count = _delete_records(phone.reports.all(), remember=True)
        phone.delete()
    sweep()
    return count


def erase_reporter(reporter: User) -> int:
    """Delete a reporter's account, phones and reports."""
    count = sum(erase_phone(phone) for phone in reporter.phones.all())
    forget_attempts(username=reporter.username)
    Invitation.objects.filter(reporter=reporter).delete()
    try:
        reporter.delete()
    except ProtectedError:  # They were once a vet, and histories name them.
        User.objects.filter(id=reporter.id).update(is_active=False, email="")
    sweep()
    return count


def undo_import(batch: Batch) -> int:
    """Take out a file's rows, so that it can be imported afresh. What vets worked on stays."""
    untouched = (
        batch.reports.exclude(origin=Origin.PHONE)
        .filter(version=0)
        .exclude(history__by__isnull=False)
        .exclude(opened__history__isnull=False)
        .exclude(farm__visits__isnull=False)
    )
    count = _delete(untouched, remember=False)
    if not batch.reports.exists():
        batch.delete()
    return count


def sweep() -> None:
    """Remove what erased reports have left on the disk."""
    unswept = list(Erased.objects.filter(to_sweep=True))
    for erased in unswept:
        photos.remove_all(erased.id)
        Erased.objects.filter(id=erased.id).update(to_sweep=False)
    if unswept and connection.vendor == "sqlite":  # Its log holds earlier copies of the rows.
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA busy_timeout=1000")  # It holds up writers while it waits.
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        connection.close()


def _delete(reports: QuerySet[Report], *, remember: bool) -> int:
    count = _delete_records(reports, remember=remember)
    sweep()
    return count


def _delete_records(reports: QuerySet[Report], *, remember: bool) -> int:
    count = 0
    while True:
        with write_lock():
            ids = list(reports.values_list("id", flat=True)[:_BATCH_SIZE])
            if not ids:
                return count
            if remember:
                Erased.objects.bulk_create(Erased(id=report_id) for report_id in ids)
            Report.objects.filter(id__in=ids).delete()
            count += len(ids)
