"""Which reports tell of one episode of disease. docs/hub/cases.md gives the rules."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from uuid import UUID

from herdlens.hub.models import CONFIRMED, INCUBATION, Case, Origin, Report, State
from herdlens.hub.reports import herd

STRENGTH = {state: position for position, state in enumerate(State.values)}


@dataclass
class Sighting:
    """Evidence of one disease: a report's own, or a positive sample of the case that it opened."""

    report: Report
    disease: str
    state: str
    #: The report with all that are linked to it by merges. The one that they lead to is first.
    linked: list[Report]
    #: The day by which it is put in an episode.
    day: date | None = None
    #: The cases that this report opened.
    cases: list[Case] = field(default_factory=list)
    #: The last day on which a visit for one of those found sick animals.
    sick_until: date | None = None
    sampled: bool = False

    @property
    def reviewed(self) -> bool:
        return self.state != State.UNREVIEWED


Episode = list[Sighting]


def disease_shown(report: Report) -> str:
    """The disease that a report is evidence of, if any."""
    as_imported = report.origin == Origin.RECORD and report.reviewed_by_id is None
    if as_imported and report.state not in CONFIRMED and herd.found_well(report):
        return ""
    return "" if report.state == State.REJECTED else report.disease


def linked_reports(reports: Mapping[UUID, Report]) -> dict[UUID, list[Report]]:
    """For each report, all that merges link it with, from the top down."""
    merged = defaultdict(list)
    for report in reports.values():
        merged[report.merged_into_id].append(report)
    linked: dict[UUID, list[Report]] = {}
    for top in merged[None]:
        tree = [top]
        for report in tree:
            tree += merged.get(report.id, [])
            linked[report.id] = tree
    return linked


def group(sightings: Iterable[Sighting]) -> Iterator[Episode]:
    """Each farm's sightings of each disease, split into episodes that are in order of date."""
    by_farm = defaultdict(list)
    for sighting in sightings:
        sighting.day = _day(sighting)
        by_farm[sighting.linked[0].farm_id, sighting.disease].append(sighting)
    for alike in by_farm.values():
        alike.sort(key=lambda s: (s.day or date.max, s.report.received_at, s.report.id))
        # An unreviewed report never moves or joins up the episodes that vets have reviewed.
        reviewed = _runs([sighting for sighting in alike if sighting.reviewed])
        apart: Episode = []
        for sighting in alike:
            if not sighting.reviewed:
                run = next((run for run in reversed(reviewed) if run.takes(sighting)), None)
                (run.sightings if run else apart).append(sighting)
        yield from (run.sightings for run in (*reviewed, *_runs(apart)))


def cases_of(episode: Episode) -> list[Case]:
    """The rows that its reports opened. The first stands for the episode, even after a merge."""
    rows = [(s.report.merged_into_id is not None, case) for s in episode for case in s.cases]
    return [case for _, case in sorted(rows, key=lambda row: (row[0], row[1].id))]


def _day(sighting: Sighting) -> date | None:
    """Merged reports of one disease share a day, so that they fall in one episode."""
    alike = (r for r in sighting.linked if disease_shown(r) == sighting.disease)
    days = (report.observed_on for report in (*alike, sighting.report, *sighting.linked))
    return next(filter(None, days), None)


class _Run:
    """An episode as it grows."""

    def __init__(self, first: Sighting) -> None:
        self.sightings: Episode = []
        self._gap, self._start = INCUBATION[first.disease], first.day
        self._end: date | None = None
        self._closed_on: date | None = None
        self.add(first)

    def add(self, sighting: Sighting) -> None:
        self.sightings.append(sighting)
        self._end = max(filter(None, (self._end, sighting.day, sighting.sick_until)), default=None)
        if sighting.cases:
            self._closed_on = cases_of(self.sightings)[0].closed_on

    def takes(self, sighting: Sighting) -> bool:
        if sighting.day is None:  # It is taken for a repeat.
            return True
        if self._start is None or self._end is None:
            return False
        if self._closed_on and sighting.day > max(self._closed_on, self._start):
            return False
        return self._start - self._gap <= sighting.day <= self._end + self._gap


def _runs(sightings: list[Sighting]) -> list[_Run]:
    """Split sightings, given in order of date, where the farm was quiet or its case was closed."""
    runs: list[_Run] = []
    for sighting in sightings:
        if runs and runs[-1].takes(sighting):
            runs[-1].add(sighting)
        else:
            runs.append(_Run(sighting))
    return runs
