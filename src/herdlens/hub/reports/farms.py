"""Which reports come from one farm. docs/hub/cases.md gives the rules."""

import hashlib
import itertools
import math
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import date
from pathlib import PureWindowsPath
from uuid import UUID, uuid4

from django.db.models import Q, QuerySet

from herdlens.hub.models import INCUBATION, Farm, Origin, Place, Report, Team, Visit

EARTH_KM = 6371.0
#: Reports that give the same name are of one farm within this distance.
SAME_NAME_KM = 1.0
#: A report or a farm with no name has only its place to go by.
SAME_SPOT_KM = 0.2
#: Squares to a degree. Half of one spans each of those distances, up to 68 degrees of latitude.
_LARGE, _SMALL = 20, 100
_SEARCHED = ("name", "cell", "namesakes")


def assign(reports: Sequence[Report]) -> None:
    """Set each report's farm, and store the farms that are new. Call it within `write_lock`."""
    by_source = defaultdict(list)
    for report in reports:
        by_source[report.details.get("outbreak_in")].append(report)
    for source, alike in by_source.items():
        _assign(alike, source, ignoring=None)


def move(report: Report) -> None:
    """Set the farm of a report whose name or place has changed.

    A farm that has no other report goes with it: it keeps its id, or hands over its visits.
    """
    before = report.farm
    alone = not (before.registered or before.reports.exclude(id=report.id).exists())
    _assign([report], report.details.get("outbreak_in"), ignoring=before.id if alone else None)
    if alone:
        Visit.objects.filter(farm=before).update(farm=report.farm_id)


def register(
    name: str,
    team: Team | None,
    latitude: float | None,
    longitude: float | None,
    **area: str,
) -> Farm:
    """The farm that a vet names, which is new unless a report so named would join one."""
    probe = Report(id=uuid4(), farm_name=name, latitude=latitude, longitude=longitude, team=team)
    probe.details = {}
    assign([probe])
    farm = Farm.objects.get(id=probe.farm_id)
    farm.registered, farm.display_name = True, farm.display_name or name
    for column, value in area.items():
        setattr(farm, column, value or getattr(farm, column) or getattr(team, column, ""))
    farm.save()
    return farm


def redescribe(farm: Farm, reports: Sequence[Report]) -> None:
    """Have a farm forget a name or a place that none of its reports gives now, without saving."""
    if not farm.registered:
        if all(_name(report) != farm.name for report in reports):
            farm.name = ""
        if all(report.place != farm.place for report in reports):
            farm.latitude = farm.longitude = None
        farm.display_name = ""
    for report in reports:
        _describe(farm, report)
    _index(farm)
    written = (r.farm_name for r in reports if farm.name and compared(r.farm_name) == farm.name)
    farm.display_name = farm.display_name or next(written, "")


def _assign(reports: list[Report], source: str | None, ignoring: UUID | None) -> None:
    """`source` is the list of outbreaks that they are from. No two of its rows share a farm."""
    searches = [_search(_name(report), report.place) for report in reports]
    wanted: dict[str, set[object]] = {column: set() for column in _SEARCHED}
    for column, value in itertools.chain(*searches):
        wanted[column].add(value)
    # A list may give thousands of farms one name, place and date. Only one need be compared.
    twins: dict[object, dict[UUID, Farm]] = defaultdict(dict)
    known: dict[tuple[str, object], dict[object, dict[UUID, Farm]]] = defaultdict(dict)

    def looks(farm: Farm) -> object:
        return farm.name, farm.place, farm.team_id, outbreaks.get(farm.id)

    def index(farm: Farm) -> None:
        twins[looks(farm)][farm.id] = farm
        for column in _SEARCHED:
            known[column, getattr(farm, column)][looks(farm)] = twins[looks(farm)]

    # A row of a hub's export names its farm.
    stated = {report.id: report.farm_id for report in reports if report._state.adding}
    matching = Q(name__in=wanted["name"]) | Q(cell__in=wanted["cell"])
    matching |= Q(namesakes__in=wanted["namesakes"]) | Q(id__in={*stated.values()} - {None})
    near = Farm.objects.filter(matching).exclude(id__in=[ignoring] if ignoring else [])
    if source:
        near = near.exclude(reports__details__outbreak_in=source)
    by_id = {farm.id: farm for farm in sorted(near, key=lambda farm: farm.id)}
    outbreaks = _outbreaks(near) if source else {}
    for other in by_id.values():
        index(other)

    changed = {}
    for report, search in zip(reports, searches, strict=True):
        sets = (alike for key in search for alike in known[key].values() if alike)
        found = [next(iter(alike.values())) for alike in sets]
        if farm_id := stated.get(report.id):
            farm = by_id.get(farm_id) or Farm(id=farm_id)
        else:
            farm = _match(report, found, outbreaks) or Farm(
                id=ignoring or uuid4(), team_id=report.team_id
            )
        before = looks(farm)
        if _describe(farm, report):
            changed[farm.id] = farm
        if source or looks(farm) != before:
            twins[before].pop(farm.id, None)
        if not source:
            by_id[farm.id] = farm
            index(farm)
        report.farm_id = farm.id
    _store(changed.values())


def _outbreaks(among: QuerySet[Farm]) -> dict[UUID, tuple[str, date | None]]:
    """The disease and the date of each of these farms that a list of outbreaks gave."""
    listed = Report.objects.filter(farm__in=among, details__has_key="outbreak_in")
    rows = listed.values_list("farm_id", "disease", "observed_on")
    return {farm: (disease, day) for farm, disease, day in rows}


def _describe(farm: Farm, report: Report) -> bool:
    """Give a farm the name or the place that it lacks, and say whether that changed it."""
    name, place = farm.name or _name(report), farm.place or report.place
    if (name, place) == (farm.name, farm.place):
        return False
    farm.name, (farm.latitude, farm.longitude) = name, place or (None, None)
    _index(farm)
    return True


def _index(farm: Farm) -> None:
    place = farm.place
    farm.cell = _square(place, _SMALL) if place else None
    farm.namesakes = f"{place and _square(place, _LARGE)} {farm.name}"


def _store(changed: Collection[Farm]) -> None:
    fields = [*_SEARCHED, "latitude", "longitude"]
    Farm.objects.bulk_create(
        changed, update_conflicts=True, unique_fields=["id"], update_fields=fields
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


def _match(
    report: Report, found: list[Farm], outbreaks: dict[UUID, tuple[str, date | None]]
) -> Farm | None:
    def days_apart(farm: Farm) -> float:
        """Two sources tell of one outbreak only if they are near on its date too."""
        if farm.id not in outbreaks:
            return 0
        (disease, day), own = outbreaks[farm.id], report.observed_on
        if day and own and disease == report.disease and abs(day - own) <= INCUBATION[disease]:
            return abs(day - own).days
        return math.inf

    def nearest(place: Place, farms: list[Farm], within_km: float) -> Farm | None:
        distances = {farm.id: distance_km(place, farm.place) for farm in farms if farm.place}
        within = [farm for farm in farms if distances.get(farm.id, math.inf) <= within_km]
        return min(within, key=lambda farm: (days_apart(farm), distances[farm.id]), default=None)

    name, found = _name(report), [farm for farm in found if days_apart(farm) < math.inf]
    namesakes = [farm for farm in found if name and farm.name == name]
    in_team = [farm for farm in namesakes if farm.team_id == report.team_id]
    if report.place is None:
        return min(in_team, key=days_apart, default=None)
    return (
        nearest(report.place, namesakes, SAME_NAME_KM)
        or nearest(report.place, [f for f in found if not (name and f.name)], SAME_SPOT_KM)
        or next((farm for farm in in_team if not farm.place), None)
    )


def _name(report: Report) -> str:
    return compared(report.farm_name) or _stand_in(report)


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
