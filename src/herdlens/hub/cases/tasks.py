"""What is waiting to be done, for the Today page and for e-mail."""

from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from herdlens.hub.filters import visits_to_come
from herdlens.hub.models import Case, LabResult, Report, Sample
from herdlens.hub.reports.urgency import URGENT


def urgent_reports() -> QuerySet[Report]:
    waiting = Report.objects.filter(waiting=True, urgency__gte=URGENT)
    return waiting.order_by("-urgency", "received_at", "id")


def visits_due(within_days: int = 0) -> QuerySet[Case]:
    last = timezone.localdate() + timedelta(within_days)
    return visits_to_come().filter(due_on__lte=last).order_by("due_on", "id")


def samples_awaited() -> QuerySet[Sample]:
    return Sample.objects.filter(result=LabResult.AWAITED).order_by("taken_on", "id")
