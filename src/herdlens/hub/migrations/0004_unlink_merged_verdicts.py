"""Give each report back what merging used to take from it or copy onto it.

The rules are repeated here as they stood, so that later changes to the hub leave this step alone.
"""

import hashlib
import json
import re
from typing import Any

from django.db import migrations
from django.db.models import F, OuterRef, Q, Subquery

CONCERNS = ("no-signs", "incomplete", "unsure", "other-condition", "call-vet", "lsd", "fmd")
DISEASES = ("lsd", "fmd")
BORROWED = {"date": ("observed_on",), "place": ("latitude", "longitude")}


def forwards(apps: Any, schema_editor: Any) -> None:
    reports, entries = apps.get_model("hub", "Report"), apps.get_model("hub", "Entry")
    verdicts = entries.objects.filter(report=OuterRef("id")).exclude(state="").order_by("-id")
    reports.objects.exclude(state="unreviewed").update(
        reviewed_by=Subquery(verdicts.values("by")[:1])
    )
    for report in list(reports.objects.exclude(merged_into=None).select_related("merged_into")):
        settle_verdict(report, entries)
    leads = entries.objects.filter(summary__startswith="Merged report ").values("report")
    leads = set(
        reports.objects.filter(Q(id__in=leads) | Q(merged__isnull=False)).values_list(
            "id", flat=True
        )
    )
    ids = list(reports.objects.values_list("id", flat=True))
    fields = [field.name for field in reports._meta.fields if not field.primary_key]
    for start in range(0, len(ids), 500):
        rows = list(
            reports.objects.filter(id__in=ids[start : start + 500]).prefetch_related("photos")
        )
        for report in rows:
            fill_columns(report)
            restore_concern(report, was_lead=report.id in leads)
        reports.objects.bulk_create(
            rows, update_conflicts=True, unique_fields=["id"], update_fields=fields
        )
    apps.get_model("hub", "Case")._base_manager.update(index_report=F("report"))
    apps.get_model("hub", "Hub").objects.update(cases_outdated=True)


def fill_columns(report: Any) -> None:
    source = report.details.get("source", {})
    report.country, report.admin1 = source.get("country", "")[:200], source.get("region", "")[:200]
    number = report.details.get("callback_number") or ""
    report.callback_digits = re.sub("[^0-9]", "", number).lstrip("0")[:30]
    for kind in report.details.pop("borrowed", ()):
        for column in BORROWED[kind]:
            setattr(report, column, None)


def settle_verdict(report: Any, entries: Any) -> None:
    """A shared verdict becomes the report's own, unless it buried evidence that no vet had seen."""
    lead = report.merged_into
    merge = report.history.filter(summary__startswith="Merged into report ").last()
    shared = lead.history.exclude(state="").last()
    own = report.history.exclude(state="").last()
    given_for_both = shared and merge and shared.id > merge.id
    imported = report.details.get("imported_as", "unreviewed") != "unreviewed"
    has_own = (own and own.state == report.state) or (imported and not own)
    if report.state != "unreviewed" and not given_for_both and not has_own:
        another_disease = report.concern in DISEASES and report.concern != report.disease
        if report.state == "rejected" or another_disease:
            summary = f"It had the verdict of report {lead.id.hex[:8]}, which no vet gave for it"
            entries.objects.create(report=report, summary=f"{summary}, so it is back in the queue")
            report.state, report.message, report.reviewed_by = "unreviewed", "", None
    if report.state != "unreviewed":
        if own and own.state == report.state:
            report.message = report.message or own.message
        if shared and (given_for_both or not has_own):
            report.reviewed_by_id = shared.by_id
            entries.objects.create(
                report=report,
                at=shared.at,
                by_id=shared.by_id,
                summary=f"{shared.summary}, with report {lead.id.hex[:8]}",
                state=report.state,
                message=report.message,
            )
    # New evidence for a merged report used to put only its lead in the queue.
    report.waiting = report.state == "unreviewed" or (lead.waiting and report.state == "rejected")
    report.save()


def restore_concern(report: Any, *, was_lead: bool) -> None:
    """Drop what merged reports added to a lead's concern, and take sick animals into account."""
    details, found = report.details, [report.concern]
    if was_lead and report.origin == "phone":
        looks = [look for photo in report.photos.all() for look in (photo.sent, photo.screening)]
        found = [details["result"], *(look["finding"] for look in looks if look)]
        found = ["incomplete" if each in ("retake", "not-cattle") else each for each in found]
    elif was_lead and report.origin == "record":  # Its digest is of the disease that its row gave.
        for disease in DISEASES:
            row = json.dumps([disease, str(report.observed_on), details.get("imported_as")])
            if hashlib.sha256(row.encode()).hexdigest() == report.digest:
                found = [disease]
    herd = details.get("herd", {})
    grave = "yes" in details.get("symptoms", {}).values() or bool(herd.get("dead"))
    found.append("call-vet" if grave or herd.get("sick") else "no-signs")
    report.concern = max((each for each in found if each in CONCERNS), key=CONCERNS.index)
    report.urgency = 2 * CONCERNS.index(report.concern) + (grave or herd.get("sick", 0) >= 3)
    if report.state == "unreviewed":
        report.disease = report.concern if report.concern in DISEASES else ""


class Migration(migrations.Migration):
    dependencies = [("hub", "0003_lasting_cases")]

    operations = [migrations.RunPython(forwards)]
