"""Which reports come from one farm. docs/hub-surveillance.md gives the rules."""

import hashlib
import itertools
import math
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PureWindowsPath
from uuid import UUID

from django.db.models import Q

from herdlens.hub.models import Farm, Origin, Place, Report

EARTH_KM = 6371.0
#: Reports that give the same name are of one farm within this distance.
SAME_NAME_KM = 1.0
#: A report or a farm with no name has only its place to go by.
SAME_SPOT_KM = 0.2
#: Squares to a degree. Half of one spans each of those distances, up to 68 degrees of latitude.
_LARGE, _SMALL = 20, 100
_SEARCHED = ("name", "cell", "namesakes")


def assign(reports: Sequence[Report], *, ignoring: UUID | None = None) -> None:
    """Set each report's farm, and store the farms that are new. Call it within `changing`."""
    names = [compared(report.farm_name) or _stand_in(report) for report in reports]
    searches = [_search(name, report.place) for name, report in zip(names, reports, strict=True)]
    wanted: dict[str, set[object]] = {column: set() for column in _SEARCHED}
    for column, value in itertools.chain(*searches):
        wanted[column].add(value)
    known: dict[tuple[str, object], list[Farm]] = defaultdict(list)

    def index(farm: Farm) -> None:
        for column in _SEARCHED:
            known[column, getattr(farm, column)].append(farm)

    matching = Q(name__in=wanted["name"]) | Q(cell__in=wanted["cell"])
    matching |= Q(namesakes__in=wanted["namesakes"])
    for other in sorted(Farm.objects.filter(matching), key=lambda farm: farm.id):
        if other.id != ignoring:
            index(other)
    changed = {}
    for report, name, search in zip(reports, names, searches, strict=True):
        found = [farm for key in search for farm in known[key]]
        farm = _match(report, name, found) or Farm(team_id=report.team_id)
        if (name and not farm.name) or (report.place and not farm.place):
            farm.name, place = farm.name or name, farm.place or report.place
            if place:
                (farm.latitude, farm.longitude), farm.cell = place, _square(place, _SMALL)
            farm.namesakes = f"{place and _square(place, _LARGE)} {farm.name}"
            changed[farm.id] = farm
            index(farm)
        report.farm_id = farm.id
    Farm.objects.bulk_create(
        changed.values(),
        update_conflicts=True,
        unique_fields=["id"],
        update_fields=[*_SEARCHED, "latitude", "longitude"],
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


def _search(name: str, place: Place | None) -> list[tuple[str, object]]:
    """The columns and values under which a farm that matches would be found."""
    if place is None:
        return [("name", name)]
    search: list[tuple[str, object]] = [("cell", cell) for cell in _squares_near(place, _SMALL)]
    areas = (*_squares_near(place, _LARGE), None) if name else ()
    return search + [("namesakes", f"{area} {name}") for area in areas]


def _match(report: Report, name: str, found: list[Farm]) -> Farm | None:
    namesakes = [farm for farm in found if name and farm.name == name]
    in_team = [farm for farm in namesakes if farm.team_id == report.team_id]
    if report.place is None:
        return next(iter(in_team), None)
    return (
        _nearest(report.place, namesakes, SAME_NAME_KM)
        or _nearest(report.place, [f for f in found if not (name and f.name)], SAME_SPOT_KM)
        or next((farm for farm in in_team if not farm.place), None)
    )


def _nearest(place: Place, farms: list[Farm], within_km: float) -> Farm | None:
    distances = [(distance_km(place, f.place), at) for at, f in enumerate(farms) if f.place]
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


def _square(place: Place, a_degree: int) -> int:
    row, column = int((place[0] + 90) * a_degree), int((place[1] + 180) * a_degree)
    return row * 360 * a_degree + column % (360 * a_degree)


def _squares_near(place: Place, a_degree: int) -> list[int]:
    steps = (-0.49 / a_degree, 0.49 / a_degree)
    corners = ((place[0] + north, place[1] + east) for north in steps for east in steps)
    return sorted({_square(corner, a_degree) for corner in corners})
