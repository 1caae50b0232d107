"""Which reports come from one farm. docs/hub-surveillance.md gives the rules."""

import hashlib
import math
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PureWindowsPath
from uuid import UUID

from django.db.models import Q

from herdlens.hub.models import Farm, Origin, Report

EARTH_KM = 6371.0
#: Reports that give the same name are of one farm within this distance.
SAME_NAME_KM = 1.0
#: A report or a farm with no name has only its place to go by.
SAME_SPOT_KM = 0.2

Place = tuple[float, float]


def assign(reports: Sequence[Report], *, ignoring: UUID | None = None) -> None:
    """Set each report's farm, and store the farms that are new. Call it within `changing`."""
    names = [compared(report.farm_name) or _stand_in(report) for report in reports]
    cells = {cell for report in reports if report.place for cell in _cells_near(report.place)}
    known = Farm.objects.filter(Q(name__in=set(names) - {""}) | Q(cell__in=cells))
    by_name: dict[str, list[Farm]] = defaultdict(list)
    by_cell: dict[int | None, list[Farm]] = defaultdict(list)

    def index(farm: Farm) -> None:
        by_name[farm.name].append(farm)
        by_cell[farm.cell].append(farm)

    for other in known.order_by("id"):
        if other.id != ignoring:
            index(other)
    changed = {}
    for report, name in zip(reports, names, strict=True):
        place = report.place
        near = [farm for cell in _cells_near(place) for farm in by_cell[cell]] if place else []
        farm = _match(report, name, by_name[name] if name else [], near) or Farm(
            team_id=report.team_id
        )
        if (name and not farm.name) or (place and farm.cell is None):
            farm.name = farm.name or name
            if place and farm.cell is None:
                (farm.latitude, farm.longitude), farm.cell = place, _cell(*place)
            changed[farm.id] = farm
            index(farm)
        report.farm_id = farm.id
    Farm.objects.bulk_create(
        changed.values(),
        update_conflicts=True,
        unique_fields=["id"],
        update_fields=["name", "latitude", "longitude", "cell"],
    )


def compared(name: str) -> str:
    """A name without its case, spaces and punctuation. Marks stay: many scripts spell with them."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    kept = "".join(letter for letter in folded if unicodedata.category(letter)[0] in "LMN")
    return "" if kept in ("na", "none", "null", "unknown") else kept[:200]


def distance_km(one: Place, other: Place) -> float:
    """Along the ground."""
    north, east = (math.radians(b - a) for a, b in zip(one, other, strict=True))
    narrowing = math.cos(math.radians(one[0])) * math.cos(math.radians(other[0]))
    haversine = math.sin(north / 2) ** 2 + narrowing * math.sin(east / 2) ** 2
    return 2 * EARTH_KM * math.asin(min(1, math.sqrt(haversine)))


def _match(report: Report, name: str, namesakes: list[Farm], near: list[Farm]) -> Farm | None:
    in_team = [farm for farm in namesakes if farm.team_id == report.team_id]
    if report.place is None:
        return next(iter(in_team), None)
    return (
        _nearest(report.place, namesakes, SAME_NAME_KM)
        or _nearest(report.place, [f for f in near if not (name and f.name)], SAME_SPOT_KM)
        or next((farm for farm in in_team if farm.cell is None), None)
    )


def _nearest(place: Place, farms: list[Farm], within_km: float) -> Farm | None:
    distances = [
        (distance_km(place, (farm.latitude, farm.longitude)), position)
        for position, farm in enumerate(farms)
        if farm.latitude is not None and farm.longitude is not None
    ]
    distance, position = min(distances, default=(math.inf, 0))
    return farms[position] if distance <= within_km else None


def _stand_in(report: Report) -> str:
    """What serves as the name where there is neither a name nor a place."""
    if report.place:
        return ""
    if report.origin == Origin.PHONE:
        return f"phone {report.phone_id}" if report.phone_id else f"outbox {report.batch_id}"
    if report.origin == Origin.SCREENING:
        folder = PureWindowsPath(report.details["source"].get("path", "")).parent.as_posix()
        return f"folder {hashlib.sha256(folder.encode()).hexdigest()}"
    return f"record {report.id}"


def _cell(latitude: float, longitude: float) -> int:
    return int((latitude + 90) * 100) * 36_000 + int((longitude + 180) * 100) % 36_000


def _cells_near(place: Place) -> set[int]:
    steps = (-0.0049, 0.0049)  # Reaches SAME_SPOT_KM up to 68 degrees north or south.
    return {_cell(place[0] + north, place[1] + east) for north in steps for east in steps}
