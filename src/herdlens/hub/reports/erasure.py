"""Deleting reports for good."""

from axes.utils import reset as forget_attempts
from django.db import connection
from django.db.models import F, QuerySet

from herdlens.hub.models import Batch, Erased, Invitation, Origin, Phone, Report, User, write_lock
from herdlens.hub.reports import farms, merged_fields, photos
from herdlens.hub.surveillance import cases

_AT_ONCE = 500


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
    if reporter.entries.exists():  # They were once a vet, and histories name them.
        User.objects.filter(id=reporter.id).update(is_active=False)
    else:
        reporter.delete()
    sweep()
    return count


def undo_import(batch: Batch) -> int:
    """Take out a file's rows, so that it can be imported afresh. What vets worked on stays."""
    untouched = batch.reports.exclude(origin=Origin.PHONE).filter(version=0)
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
            farm_of = dict(reports.values_list("id", "farm_id")[:_AT_ONCE])
            if not farm_of:
                return count
            # Others' reports that were merged into these stand alone again.
            freed = Report.objects.filter(merged_into__in=farm_of)
            touched = {*farm_of.values(), *freed.values_list("farm_id", flat=True)}
            freed.filter(merged_into__waiting=True).update(waiting=True)
            freed.update(merged_into=None, version=F("version") + 1)
            if remember:
                Erased.objects.bulk_create(Erased(id=report_id) for report_id in farm_of)
            leads = list(
                Report.objects.filter(merged__in=farm_of).exclude(id__in=farm_of).distinct()
            )
            Report.objects.filter(id__in=farm_of).delete()
            for lead in leads:
                touched.add(lead.farm_id)
                lead.version += 1
                merged_fields.settle(lead)
                touched.add(lead.farm_id)
            farms.redescribe(touched)
            cases.recount(touched, announce=False)
            cases.outdate_clusters()
            count += len(farm_of)
