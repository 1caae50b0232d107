"""The one place that keeps cases and farms in step with reports, visits and samples.

It runs at the end of any transaction that changed those: see `models.tracking`. What it writes
follows from the rows that people entered, except for which `Case` row stands for which episode.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Any
from uuid import UUID

from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.models import F, Model
from django.dispatch import Signal

from herdlens.hub.cases import episodes
from herdlens.hub.cases.episodes import STRENGTH, Episode, Sighting, disease_shown
from herdlens.hub.cases.summary import area_of, summarise
from herdlens.hub.models import (
    Case,
    Farm,
    Hub,
    LabResult,
    Origin,
    Report,
    Sample,
    State,
    Visit,
    write_lock,
)
from herdlens.hub.reports import farms as farm_matching

#: Sent with `case` and its state `before`, when news makes it stronger. An import is not news.
case_raised = Signal()

_BATCH = 500
_CLUSTERED_BY = ("counted", "farm_id", "report_id", "disease", "state", "first_on", "place")


def on_farms_changed(farms: set[UUID], **kwargs: Any) -> None:
    for batch in _batches(farms):
        for case, before in _Derivation(batch).run():
            case_raised.send(sender=Case, case=case, before=before)


def on_migrated(**kwargs: Any) -> None:
    """Derive every case afresh if a migration asked for it. A restore stops at older tables."""
    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes("hub")):
        return
    if Hub.objects.filter(cases_outdated=True).exists():
        rebuild()


def rebuild() -> None:
    """Derive the cases of every farm. Nobody is told of what changes."""
    with write_lock():
        for batch in _batches(Farm.objects.values_list("id", flat=True)):
            _Derivation(batch).run()
        Hub.objects.update(cases_outdated=False)


def outdate_clusters() -> None:
    """Have the clusters worked out again."""
    Hub.objects.update(cases_revision=F("cases_revision") + 1)


def _batches(farms: Iterable[UUID]) -> Iterator[set[UUID]]:
    """The farms, some at a time, with all that merges or earlier cases tie to them."""
    left = set(farms)
    while left:
        batch: set[UUID] = set()
        added = {left.pop() for _ in range(min(_BATCH, len(left)))}
        while added:
            batch |= added
            own = Report.objects.filter(farm__in=added)
            ties = own.values_list(*Report.farm_lookups, "case__farm", "opened__farm")
            lent = Report.objects.filter(case__farm__in=added).values_list("farm")
            added = {farm for row in (*ties, *lent) for farm in row if farm} - batch
        left -= batch
        yield batch


class _Derivation:
    """One pass over some farms. It writes through base managers, which start no further pass."""

    def __init__(self, farms: Collection[UUID]) -> None:
        reports = Report.objects.filter(farm__in=farms).select_related("team")
        self.farms = Farm.objects.in_bulk(farms)
        self.reports = {report.id: report for report in reports.order_by("received_at", "id")}
        self.linked = episodes.linked_reports(self.reports)
        self.cases = list(Case.all_objects.filter(farm__in=farms).order_by("id"))
        self.visits = _by_case(Visit.objects.filter(case__farm__in=farms))
        self.samples = _by_case(Sample.objects.filter(case__farm__in=farms))
        self.stored = {case.id: _values(case) for case in self.cases}
        self.clustered = {case.id: _clustered(case) for case in self.cases}

    def run(self) -> list[tuple[Case, str]]:
        """Store what has changed. Returns the cases that are news, each with its earlier state."""
        orphans = self._pass_on_cases()
        found = list(episodes.group(self._sightings()))
        earlier = [self._state_before(episode) for episode in found]
        leads = self._open_cases(found)
        case_of: dict[UUID, int] = {}
        for episode, case in zip(found, leads, strict=True):
            self._describe(episodes.cases_of(episode), episode, counted=True)
            for sighting in episode:
                if sighting.report.id not in case_of or not sighting.sampled:
                    case_of[sighting.report.id] = case.id
        placed = {case.id for episode in found for case in episodes.cases_of(episode)}
        case_of = self._rule_out([c for c in self.cases if c.id not in placed]) | case_of
        self._store_cases(orphans, case_of)
        self._store_farms()
        return [
            (case, before)
            for episode, case, before in zip(found, leads, earlier, strict=True)
            if STRENGTH[case.state] > STRENGTH[before] and _is_news(case, episode)
        ]

    def _pass_on_cases(self) -> list[Case]:
        """Keep each case with evidence of it. Those that have no report left are returned.

        If its index report no longer shows its disease, it passes to another of its reports from
        the same farm. Failing that, it takes the disease that its index report now shows.
        """
        members = defaultdict(list)
        for report in self.reports.values():
            members[report.case_id, report.farm_id, disease_shown(report)].append(report.id)
        orphans = []
        for case in self.cases:
            index = self.reports.get(case.index_report_id) if case.index_report_id else None
            shown = [*filter(None, [disease_shown(index)]), *self._proved(case)] if index else []
            if case.disease in shown:
                continue
            if heirs := members[case.merged_into_id or case.id, case.farm_id, case.disease]:
                case.index_report_id = heirs[0]
            elif shown:
                case.disease = shown[0]
            elif index is None:
                orphans.append(case)
        self.cases = [case for case in self.cases if case.index_report_id]
        return orphans

    def _proved(self, case: Case) -> list[str]:
        return [s.disease for s in self.samples[case.id] if s.result == LabResult.POSITIVE]

    def _sightings(self) -> Iterable[Sighting]:
        found = {
            (report.id, disease): Sighting(report, disease, report.state, self.linked[report.id])
            for report in self.reports.values()
            if (disease := disease_shown(report))
        }
        for case in self.cases:
            report = self._index_of(case)
            for disease in self._proved(case):
                found[report.id, disease] = Sighting(
                    report, disease, State.LAB_CONFIRMED, self.linked[report.id], sampled=True
                )
        for case in self.cases:
            if sighting := found.get((self._index_of(case).id, case.disease)):
                sighting.cases.append(case)
                days = [visit.visited_on for visit in self.visits[case.id] if visit.sick]
                sighting.sick_until = max(filter(None, [sighting.sick_until, *days]), default=None)
        return found.values()

    def _index_of(self, case: Case) -> Report:
        assert case.index_report_id is not None
        return self.reports[case.index_report_id]

    def _state_before(self, episode: Episode) -> str:
        """The strongest state in which any of its reports was counted for this disease."""
        ids = {s.report.case_id for s in episode} | {case.id for case in episodes.cases_of(episode)}
        rows = [self.stored[each] for each in ids if each in self.stored]
        states = [row["state"] for row in rows if row["disease"] == episode[0].disease]
        return str(max([State.REJECTED, *states], key=lambda state: STRENGTH[state]))

    def _open_cases(self, found: list[Episode]) -> list[Case]:
        """The row that stands for each episode, which is new if none of its reports opened one."""
        new = []
        for episode in found:
            if not any(sighting.cases for sighting in episode):
                first = min(
                    episode, key=lambda s: (s.report.merged_into_id is not None, not s.reviewed)
                )
                case = Case(index_report_id=first.report.id)
                _assign(case, summarise(case, episode, [], []))
                first.cases.append(case)
                new.append(case)
        Case._base_manager.bulk_create(new)
        self.stored |= {case.id: _values(case) for case in new}
        self.cases += new
        return [episodes.cases_of(episode)[0] for episode in found]

    def _describe(self, rows: list[Case], episode: Episode, *, counted: bool) -> None:
        """The first row gets the whole episode. Each of the others keeps only its own report."""
        case, *parts = rows
        visits = [visit for row in rows for visit in self.visits[row.id]]
        samples = [sample for row in rows for sample in self.samples[row.id]]
        _assign(case, summarise(case, episode, sorted(visits, key=lambda v: v.id), samples))
        case.counted, case.merged_into_id = counted, None
        for part in parts:
            _assign(part, summarise(part, self._alone(part, case.state), [], []))
            part.counted, part.merged_into_id = False, case.id

    def _alone(self, case: Case, state: str) -> Episode:
        report = self._index_of(case)
        return [Sighting(report, case.disease, state, [report])]

    def _rule_out(self, cases: list[Case]) -> dict[UUID, int]:
        """Keep the cases that no evidence supports now, so that a later verdict finds them."""
        by_report = defaultdict(list)
        for case in cases:
            by_report[self._index_of(case).id].append(case)
        for rows in by_report.values():
            self._describe(rows, self._alone(rows[0], State.REJECTED), counted=False)
        return {report_id: rows[0].id for report_id, rows in by_report.items()}

    def _store_cases(self, orphans: list[Case], case_of: dict[UUID, int]) -> None:
        now = {case.id: _clustered(case) for case in self.cases}
        if any(now.get(each) != self.clustered.get(each) for each in now | self.clustered):
            outdate_clusters()
        _upsert([case for case in self.cases if _values(case) != self.stored[case.id]])
        moved = [r for r in self.reports.values() if r.case_id != case_of.get(r.id)]
        for report in moved:
            report.case_id = case_of.get(report.id)
        Report._base_manager.bulk_update(moved, ["case"], batch_size=_BATCH)
        if orphans:
            Case._base_manager.filter(id__in=[case.id for case in orphans]).delete()

    def _store_farms(self) -> None:
        """Name and place each farm by the reports that it has now, and drop one with none."""
        own = defaultdict(list)
        for report in self.reports.values():
            own[report.farm_id].append(report)
        stored = {farm.id: _values(farm) for farm in self.farms.values()}
        for farm_id, reports in own.items():
            farm = self.farms[farm_id]
            farm_matching.redescribe(farm, reports)
            area = area_of(reports)
            _assign(
                farm, {n: v for n, v in area.items() if not (farm.registered and getattr(farm, n))}
            )
        for farm in self.farms.values():
            leads = [
                self.farms[self.linked[report.id][0].farm_id] for report in own.get(farm.id, [])
            ]
            repeated = leads and farm not in leads and (leads[0].place or not farm.place)
            farm.merged_into_id = leads[0].id if repeated and not farm.registered else None
        _upsert([farm for farm in self.farms.values() if _values(farm) != stored[farm.id]])
        if empty := self.farms.keys() - own.keys():
            unused = Farm.objects.filter(id__in=empty)
            unused.exclude(registered=True, visits__isnull=False).delete()


def _is_news(case: Case, episode: Episode) -> bool:
    lead = next(sighting for sighting in episode if sighting.report.id == case.report_id)
    return lead.sampled or lead.report.origin == Origin.PHONE or bool(lead.report.reviewed_by_id)


def _clustered(case: Case) -> tuple[object, ...] | None:
    """What clustering reads of a case, if it reads it at all."""
    if not case.counted or case.state == State.UNREVIEWED:
        return None
    return tuple(getattr(case, name) for name in _CLUSTERED_BY)


def _by_case(rows: Iterable[Any]) -> dict[int, list[Any]]:
    found = defaultdict(list)
    for row in rows:
        found[row.case_id].append(row)
    return found


def _assign(row: Model, values: dict[str, Any]) -> None:
    for name, value in values.items():
        setattr(row, name, value)


def _values(row: Model) -> dict[str, Any]:
    return {field.attname: getattr(row, field.attname) for field in row._meta.fields}


def _upsert(rows: list[Any]) -> None:
    """Much quicker than `bulk_update` for wide rows."""
    if rows:
        model = type(rows[0])
        fields = [field.name for field in model._meta.fields if not field.primary_key]
        model._base_manager.bulk_create(
            rows, update_conflicts=True, unique_fields=["id"], update_fields=fields
        )
