"""Findings against vets' verdicts and laboratory results. docs/hub/models.md gives the method."""

from collections import Counter, defaultdict
from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.fields.json import KT

from herdlens.hub.models import CONFIRMED, Case, Disease, LabResult, Photo, Report, State
from herdlens.hub.reports import labels
from herdlens.screening.findings import CLEARING, DISEASES, NOT_CLEARED, Finding
from herdlens.screening.wilson import wilson

#: The truth about a photo that shows none of the diseases.
NEITHER = ""
#: For the accuracy page, which would otherwise read the results of every reviewed photo.
MAX_REPORTS = 1000
_PARTS = {"skin": "Skin photos", "mouth": "Mouth photos", "foot": "Foot photos"}
_OTHER_PARTS = "Other photos"


@dataclass(frozen=True, slots=True)
class ReferencePhoto:
    """A photo whose truth is known."""

    report: UUID
    farm: UUID
    digest: str
    #: A disease, or `NEITHER`.
    truth: str
    #: The same for its animal, which may be sick where this photo does not show it.
    animal_truth: str
    #: The body part that the vet or the step of the check named, if either did.
    part: str | None
    #: For each model that screened it, the finding and the body part that it saw.
    results: dict[str, tuple[str, str | None]]


@dataclass(frozen=True, slots=True)
class Observation:
    photo: ReferencePhoto
    finding: str
    part: str | None


class Share(TypedDict):
    """A proportion with its 95% interval, in per cent."""

    measure: str
    count: int
    of: int
    percent: float
    low: float
    high: float


class Row(TypedDict):
    name: str
    shares: list[Share]


def latest_judged(
    reports: QuerySet[Report], *, laboratory: bool = False
) -> tuple[QuerySet[Report], bool]:
    """The latest `MAX_REPORTS` with a photo and a verdict or result, and if there are more."""
    states = [State.LAB_CONFIRMED] if laboratory else [*CONFIRMED, State.REJECTED]
    results = [LabResult.POSITIVE, LabResult.NEGATIVE] if laboratory else [LabResult.POSITIVE]
    tested = Case.all_objects.filter(lab_result__in=results).values("id")
    judged = reports.filter(
        Q(state__in=states) | Q(case__in=tested),
        Exists(Photo.objects.filter(report=OuterRef("id"))),
    )
    ids = list(
        judged.order_by("-received_at", "id").values_list("id", flat=True)[: MAX_REPORTS + 1]
    )
    return Report.objects.filter(id__in=ids[:MAX_REPORTS]), len(ids) > MAX_REPORTS


def reference_photos(
    reports: QuerySet[Report], *, laboratory: bool = False
) -> Generator[ReferencePhoto, None, None]:
    """The photos that a verdict or a result speaks for, by report, the latest first.

    No model's finding decides whether a photo is among them, as it does for a training class.
    """
    # A sample speaks for the report that opened its case, and for those that a vet has looked at.
    decided = ~Q(report__state=State.UNREVIEWED) | (
        Q(report__case__index_report=F("report")) & Q(report__case__lab_result__gt="")
    )
    results = {
        f"{source}_{key}": KT(f"{source}__{key}")
        for source in ("sent", "screening")
        for key in ("model", "finding", "body_part")
    }
    rows = (
        Photo.objects.filter(decided, report__in=reports)
        .order_by("-report__received_at", "report_id", "id")
        .values(
            *("report", "digest", "choice"),
            farm=F("report__farm"),
            state=F("report__state"),
            disease=F("report__disease"),
            case_disease=F("report__case__disease"),
            lab_result=F("report__case__lab_result"),
            step=KT("sent__step"),
            **results,
        )
    )
    for row in rows.iterator():
        animal_truth = _laboratory_truth(row) if laboratory else _truth(row)
        if animal_truth is not None and (photo := _reference_photo(row, animal_truth)):
            yield photo


def by_model(photos: Iterable[ReferencePhoto]) -> dict[str, list[Observation]]:
    """What each model found when the photos were taken or arrived."""
    observations = defaultdict(list)
    for photo in photos:
        for model, result in photo.results.items():
            observations[model].append(Observation(photo, *result))
    return observations


def table(observations: Sequence[Observation]) -> list[Row]:
    """One model's measures: for whole animals, and then for the photos of each body part."""
    groups: dict[str, list[Observation]] = {"Animals": _animals(observations)}
    groups |= {name: [] for name in (*_PARTS.values(), _OTHER_PARTS)}
    for seen in observations:
        groups[_PARTS.get(seen.photo.part or seen.part or "", _OTHER_PARTS)].append(seen)
    return [{"name": name, "shares": _shares(group)} for name, group in groups.items() if group]


def cleared_animals(observations: Sequence[Observation]) -> int:
    """The confirmed animals in which no photo of the disease was flagged or doubted."""
    return sum(o.photo.truth != NEITHER and o.finding in CLEARING for o in _animals(observations))


def _laboratory_truth(row: dict[str, Any]) -> str | None:
    if row["state"] == State.LAB_CONFIRMED:
        return str(row["disease"])
    if row["lab_result"] == LabResult.POSITIVE and row["state"] != State.REJECTED:
        return str(row["case_disease"])
    return NEITHER if row["lab_result"] == LabResult.NEGATIVE else None


def _truth(row: dict[str, Any]) -> str | None:
    """A negative sample does not rule a case out until the vet does."""
    if row["state"] in CONFIRMED:
        return str(row["disease"])
    return NEITHER if row["state"] == State.REJECTED else _laboratory_truth(row) or None


def _reference_photo(row: dict[str, Any], animal_truth: str) -> ReferencePhoto | None:
    # SQLite gives JSON's null as text.
    row = {name: None if value == "null" else value for name, value in row.items()}
    choice, step = row["choice"], row["step"]
    named, _, part = choice.partition("-") if choice in labels.BUILT_IN else ("", "", "")
    if choice == labels.LEAVE_OUT or (named in Disease.values and named != animal_truth):
        return None
    if animal_truth and not choice and step and f"{animal_truth}-{step}" not in labels.BUILT_IN:
        return None  # Such as the foot of an animal with lumps on its skin.
    return ReferencePhoto(
        report=row["report"],
        farm=row["farm"],
        digest=row["digest"],
        truth=NEITHER if choice and named not in Disease.values else animal_truth,
        animal_truth=animal_truth,
        part=part if part in _PARTS else step,
        # For one model the phone's finding counts, since that is what the farmer was told.
        results={
            row[f"{source}_model"]: (row[f"{source}_finding"], row[f"{source}_body_part"])
            for source in ("screening", "sent")
            if row[f"{source}_model"] and row[f"{source}_finding"] != Finding.ERROR
        },
    )


def _animals(observations: Iterable[Observation]) -> list[Observation]:
    """The most serious photo of each report decides, as it does on the phone."""
    by_report = defaultdict(list)
    for seen in observations:
        if seen.photo.truth == seen.photo.animal_truth:
            by_report[seen.photo.report].append(seen)
    return [min(group, key=_rank) for group in by_report.values()]


def _rank(seen: Observation) -> tuple[bool, ...]:
    finding = seen.finding
    wrong = finding != seen.photo.truth
    return wrong, finding not in DISEASES, finding in CLEARING, finding in NOT_CLEARED


def _shares(group: Sequence[Observation]) -> list[Share]:
    def share(measure: str, truths: Sequence[str], findings: Sequence[str]) -> Share:
        among = [seen for seen in group if seen.photo.truth in truths]
        count = sum(seen.finding in findings for seen in among)
        # Kish's effective size: the photos of one farm are taken to be fully alike.
        squares = sum(n**2 for n in Counter(seen.photo.farm for seen in among).values())
        value = count / len(among) if among else 0
        low, high = wilson(value, len(among) ** 2 / squares) if among else (0, 1)
        return Share(
            measure=measure,
            count=count,
            of=len(among),
            percent=100 * value,
            low=100 * low,
            high=100 * high,
        )

    return [
        *(share(f"{disease.upper()} found", [disease], [disease]) for disease in DISEASES),
        share("Sick, but cleared", DISEASES, CLEARING),
        share("False alarms", [NEITHER], DISEASES),
        share("No answer", [NEITHER, *DISEASES], NOT_CLEARED),
    ]
