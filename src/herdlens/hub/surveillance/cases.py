"""From a farm's reports to its cases, which are what maps, curves and clusters count."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import date, timedelta
from typing import NamedTuple
from uuid import UUID

from django.db.models import F

from herdlens.hub.models import Case, Farm, Hub, Report, State
from herdlens.hub.surveillance import webhooks
from herdlens.screening.findings import DISEASE_INFO

#: The incubation periods of WOAH's Terrestrial Code.
INCUBATION: dict[str, timedelta] = {
    code: timedelta(info.incubation_days) for code, info in DISEASE_INFO.items()
}

_EVENTS: dict[str, str] = {
    State.UNREVIEWED: "case.unreviewed",
    State.SUSPECTED: "case.suspected",
    State.VET_CONFIRMED: "case.confirmed",
    State.LAB_CONFIRMED: "case.confirmed",
}
_STRENGTH = {state: position for position, state in enumerate(State.values)}
_FACTS = (
    *("farm_id", "report_id", "team_id", "disease", "state"),
    *("first_on", "last_on", "latitude", "longitude"),
)


class _Sighting(NamedTuple):
    """The columns of a report that counting reads."""

    id: UUID
    farm_id: UUID
    team_id: int | None
    disease: str
    state: str
    observed_on: date | None
    latitude: float | None
    longitude: float | None


def recount(farms: Collection[UUID], *, announce: bool = True) -> None:
    """Bring these farms' cases up to date. Call it within `write_lock`, after any change."""
    sightings = defaultdict(list)
    reports = Report.objects.filter(farm__in=farms, merged_into=None)
    counted = reports.exclude(disease="").exclude(state=State.REJECTED)
    order = F("observed_on").asc(nulls_last=True), "received_at", "id"
    for row in map(_Sighting._make, counted.order_by(*order).values_list(*_Sighting._fields)):
        sightings[row.farm_id, row.disease].append(row)
    earlier = defaultdict(list)
    for case in Case.objects.filter(farm__in=farms):
        earlier[case.farm_id, case.disease].append(case)

    stale = {_facts(case): case for cases in earlier.values() for case in cases}
    fresh = []
    for key, rows in sightings.items():
        for case in map(_case, _bouts(rows)):
            if stale.pop(_facts(case), None):
                continue
            fresh.append(case)
            same = [other for other in earlier[key] if _overlap(case, other)]
            case.cluster_id = next((old.cluster_id for old in same if old.cluster_id), None)
            if announce and all(_is_news(case, old) for old in same):
                webhooks.announce(_EVENTS[case.state], case.report_id)
    Case.objects.filter(id__in=[case.id for case in stale.values()]).delete()
    Case.objects.bulk_create(fresh)
    if any(case.state != State.UNREVIEWED for case in (*fresh, *stale.values())):
        outdate_clusters()
    if uncounted := set(farms) - {farm for farm, _ in sightings}:
        Farm.objects.filter(id__in=uncounted, reports=None).delete()


def outdate_clusters() -> None:
    """Have the clusters worked out again."""
    Hub.objects.update(cases_revision=F("cases_revision") + 1)


def _bouts(rows: list[_Sighting]) -> Iterator[list[_Sighting]]:
    """An unreviewed report never moves, joins or adds to the cases that vets have reviewed."""
    gap = INCUBATION[rows[0].disease]
    reviewed = [row for row in rows if row.state != State.UNREVIEWED]
    days = {row.observed_on for row in reviewed}

    def is_known(day: date | None) -> bool:
        return any(day is None or (other and abs(other - day) <= gap) for other in days)

    yield from _runs(reviewed, gap)
    unreviewed = [row for row in rows if row.state == State.UNREVIEWED]
    yield from _runs([row for row in unreviewed if not is_known(row.observed_on)], gap)


def _runs(rows: list[_Sighting], gap: timedelta) -> list[list[_Sighting]]:
    """Split reports, given in date order, where the farm was quiet for longer than `gap`."""
    runs: list[list[_Sighting]] = []
    last = None
    for row in rows:
        if not runs or (row.observed_on and last and row.observed_on - last > gap):
            runs.append([])
        runs[-1].append(row)  # Undated ones come last, and are taken for repeats.
        last = row.observed_on
    return runs


def _case(bout: list[_Sighting]) -> Case:
    lead = max(bout, key=lambda row: _STRENGTH[row.state])
    placed = next((row for row in (lead, *bout) if row.latitude is not None), lead)
    first = bout[0].observed_on
    return Case(
        farm_id=lead.farm_id,
        report_id=lead.id,
        team_id=next((row.team_id for row in (lead, *bout) if row.team_id), None),
        disease=lead.disease,
        state=lead.state,
        first_on=first,
        last_on=max((row.observed_on for row in bout if row.observed_on), default=None),
        week=first and first - timedelta(first.weekday()),
        latitude=placed.latitude,
        longitude=placed.longitude,
    )


def _facts(case: Case) -> tuple[object, ...]:
    return tuple(getattr(case, name) for name in _FACTS)


def _overlap(one: Case, other: Case) -> bool:
    if one.first_on and one.last_on and other.first_on and other.last_on:
        return one.first_on <= other.last_on and other.first_on <= one.last_on
    return one.first_on is None or other.first_on is None


def _is_news(case: Case, old: Case) -> bool:
    stronger = _STRENGTH[case.state] > _STRENGTH[old.state]
    return stronger and _EVENTS[case.state] != _EVENTS[old.state]
