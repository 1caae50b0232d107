"""Reviewed photos as a collection that `herdlens train` reads."""

import io
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from django.db.models import Count, QuerySet
from django.utils.crypto import salted_hmac

from herdlens.files.tables import write_csv
from herdlens.hub.errors import RefusedError
from herdlens.hub.models import CONFIRMED, Condition, Photo, Report, State
from herdlens.hub.reports import labels, merging, photos
from herdlens.hub.reports.farms import compared
from herdlens.screening.class_names import LABELS_FILE, table_for
from herdlens.screening.findings import Finding
from herdlens.screening.metadata import Label

COLUMNS = (
    *("path", "label", "group", "farm_id", "animal_id", "latitude", "longitude", "taken_at"),
    *("species", "breed", "age", "vet_confirmed", "vet_id", "state", "lesion_morphology"),
)
#: A shorter ear tag, such as 12, is taken to be the farm's own numbering.
_SHORTEST_OFFICIAL_TAG = 5


def labelled(reports: QuerySet[Report]) -> QuerySet[Photo]:
    return Photo.objects.filter(report__in=reports).exclude(label="")


def counts(reports: QuerySet[Report]) -> dict[str, int]:
    """Reviewed photos by class. Those with none are under the empty name."""
    reviewed = Photo.objects.filter(report__in=reports.exclude(state=State.UNREVIEWED))
    classes = reviewed.exclude(digest="").order_by("label").values_list("label")
    return dict(classes.annotate(Count("id")))


def members(reports: QuerySet[Report], *, exact: bool) -> Iterator[tuple[str, bytes]]:
    """Each file's name and contents. The manifest comes last."""
    chosen = (
        labelled(reports)
        .select_related("report__merged_into", "report__reviewed_by")
        .defer("sent", "screening")
        .order_by("digest", "id")  # Which also hides the order of arrival.
    )
    # The same photo in two reports goes in once, and not at all if vets differ on it.
    agreement = (
        labelled(reports).order_by().values("digest").annotate(n=Count("label", distinct=True))
    )
    done = set(agreement.filter(n__gt=1).values_list("digest", flat=True))
    rows = []
    for photo in chosen.iterator():
        if photo.digest not in done and (
            jpeg := _read(photos.path_of(photo.report_id, photo.digest))
        ):
            done.add(photo.digest)
            rows.append(_row(photo, exact))
            yield rows[-1]["path"], jpeg
    if not rows:
        raise RefusedError("no reviewed photo has a class for training yet")
    used = {row["label"] for row in rows} - labels.BUILT_IN.keys()
    if used:
        named = {condition.label: condition for condition in Condition.objects.all()}
        classes = [_class_of(label, named.get(label)) for label in used]
        yield LABELS_FILE, table_for(classes).encode()
    manifest = io.BytesIO()
    write_csv(rows, COLUMNS, manifest)
    yield "manifest.csv", manifest.getvalue()


def write_zip(reports: QuerySet[Report], file: IO[bytes], *, exact: bool) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in members(reports, exact=exact):
            archive.writestr(name, data)


def _class_of(label: str, condition: Condition | None) -> Label:
    texts = {"title": condition.name, "advice": condition.advice} if condition else {}
    return Label(label, Finding.OTHER_CONDITION, **texts)


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:  # Erased meanwhile.
        return None


def _row(photo: Photo, exact: bool) -> dict[str, Any]:
    own = photo.report
    lead = merging.top_of(own)

    def name(kind: str, value: object) -> str:
        """A stand-in is the same in every export of this hub, and cannot be traced without it."""
        if exact or not value:
            return str(value)
        return f"{kind}-{salted_hmac(kind, str(value), algorithm='sha256').hexdigest()[:16]}"

    tag = compared(own.ear_tag)
    if 0 < len(tag) < _SHORTEST_OFFICIAL_TAG:
        tag = f"{lead.farm_id}/{tag}"
    latitude, longitude = own.place or lead.place or (None, None)
    as_sent = own.details["observed_at"]
    uncorrected = as_sent.startswith(str(own.observed_on))
    months = own.details.get("age_months")
    # By itself, a condition's name might be taken for a split's, or be one that Windows forbids.
    folder = photo.label if photo.label in labels.BUILT_IN else f"other-{photo.label}"
    return {
        "path": f"{folder}/{name('photo', f'{own.id}-{photo.photo_id}')}.jpg",
        "label": photo.label,
        # Training joins the photos that share any of these three.
        "group": name("farm", lead.farm_id),
        "farm_id": name("farm", own.farm_id),
        "animal_id": name("animal", tag),
        "latitude": latitude if exact or latitude is None else round(latitude, 1),
        "longitude": longitude if exact or longitude is None else round(longitude, 1),
        "taken_at": as_sent if exact and uncorrected else own.observed_on,
        "species": own.details.get("species"),
        "breed": own.details.get("breed"),
        "age": None if months is None else round(months / 12, 1),
        "vet_confirmed": str(own.state in CONFIRMED).lower(),
        "vet_id": name("vet", own.reviewed_by.username if own.reviewed_by else ""),
        "state": own.state,
        "lesion_morphology": photo.morphology,
    }
