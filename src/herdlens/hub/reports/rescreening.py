"""The hub's own look at each photo, with the model that it gives the phones."""

from typing import Any

from herdlens.errors import ModelError
from herdlens.hub.models import Entry, Photo, Report, write_lock
from herdlens.hub.releases.publishing import screener
from herdlens.hub.reports import photos
from herdlens.hub.reports.intake import reopen
from herdlens.hub.reports.urgency import CONCERNS, raise_concern
from herdlens.screening.findings import Finding


def screen_waiting() -> None:
    """Screen every photo that has arrived since the last time."""
    while photo := Photo.objects.filter(to_screen=True).first():
        screening = _screen(photo)
        with write_lock():
            if Photo.objects.filter(id=photo.id).update(screening=screening, to_screen=False):
                _take_into_account(Report.objects.get(id=photo.report_id), screening["finding"])


def _screen(photo: Photo) -> dict[str, Any]:
    using = screener()
    try:
        result = using.screen(photos.path_of(photo.report_id, photo.digest))
    except ModelError as error:  # One such photo must not hold up all that follow it.
        return {"finding": Finding.ERROR, "reason": str(error), "model": using.model.id}
    kept = ("finding", "confidence", "probabilities", "body_part", "reason", "model")
    evidence = result.prediction and result.prediction.evidence.astype(float).round(3).tolist()
    return {name: getattr(result, name) for name in kept} | {"evidence": evidence}


def _take_into_account(report: Report, finding: str) -> None:
    if raise_concern(report, [finding]):
        report.version += 1  # A vet who has it open has not seen this.
        report.save(update_fields=["concern", "urgency", "disease", "version"])
        summary = f"The hub's screening raised the urgency to: {CONCERNS[report.concern]}"
        Entry.objects.create(report=report, summary=summary)
        reopen(report, "The hub's screening saw more than the phone's", finding)
