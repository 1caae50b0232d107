"""Keeping the clusters in step with the cases, and their ids steady."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple
from uuid import UUID

import numpy as np
from django.utils import timezone

from herdlens.hub.models import (
    CONFIRMED,
    INCUBATION,
    Case,
    Cluster,
    Disease,
    Hub,
    Origin,
    Report,
    State,
    write_lock,
)
from herdlens.hub.surveillance import webhooks

MIN_FARMS = 3


class _Member(NamedTuple):
    """The columns of a case that clustering reads."""

    id: int
    farm_id: UUID
    report_id: UUID
    cluster_id: int | None
    state: str
    first_on: date
    latitude: float
    longitude: float


def refresh() -> None:
    """Work the clusters out again, if the cases have changed. Reports may come in meanwhile."""
    hub = Hub.objects.get()
    if hub.cases_revision == hub.clusters_revision:
        return
    found = [pair for disease in Disease.values for pair in _find(disease, hub)]
    with write_lock() as now:
        earlier = Cluster.objects.in_bulk()
        # Where a cluster has split, its largest part keeps the id.
        for cluster, members in sorted(found, key=lambda pair: -pair[0].farms):
            _store(cluster, members, earlier)
        Cluster.objects.filter(id__in=earlier).delete()
        # A case that has changed since `found` was worked out must not be cut off.
        if now.cases_revision == hub.cases_revision:
            marked = Case.all_objects.filter(cluster__isnull=False).values_list("id", flat=True)
            _mark(list(set(marked) - {case.id for _, members in found for case in members}), None)
        Hub.objects.update(clusters_revision=hub.cases_revision)


def is_active(cluster: Cluster) -> bool:
    """Whether a new case today could still join it."""
    return timezone.now().date() - cluster.last_on <= INCUBATION[cluster.disease]


def _find(disease: str, hub: Hub) -> Iterator[tuple[Cluster, list[_Member]]]:
    reviewed = Case.objects.filter(disease=disease).exclude(state=State.UNREVIEWED)
    usable = reviewed.filter(first_on__isnull=False, latitude__isnull=False)
    cases = list(map(_Member._make, usable.order_by("first_on").values_list(*_Member._fields)))
    if len(cases) < MIN_FARMS:
        return
    from herdlens.hub.surveillance import dbscan  # Slow to load, and only one process needs it.

    places = np.array([(case.latitude, case.longitude) for case in cases])
    days = np.array([case.first_on.toordinal() for case in cases])
    radius, period = hub.radius_km(disease, "cluster"), INCUBATION[disease].days
    groups = defaultdict(list)
    for position, label in enumerate(dbscan.labels(places, days, radius, period).tolist()):
        groups[label].append(position)
    for label, positions in groups.items():
        members = [cases[position] for position in positions]
        farms = len({case.farm_id for case in members})
        if label >= 0 and farms >= MIN_FARMS:
            cluster = Cluster(
                disease=disease,
                farms=farms,
                confirmed_farms=len({case.farm_id for case in members if case.state in CONFIRMED}),
                first_on=members[0].first_on,
                last_on=members[-1].first_on,
                first_report_id=members[0].report_id,
            )
            extent = dbscan.extent(places[positions])
            cluster.latitude, cluster.longitude, cluster.radius_km = extent
            yield cluster, members


def _store(cluster: Cluster, members: list[_Member], earlier: dict[int, Cluster]) -> None:
    """Save a cluster under the oldest id that its cases had, and take that out of `earlier`."""
    had = {member.cluster_id for member in members if member.cluster_id}
    old = earlier.pop(min(had & earlier.keys(), default=0), None)
    if old:
        cluster.id = old.id
    facts = (field.attname for field in Cluster._meta.concrete_fields)
    if old is None or any(getattr(old, name) != getattr(cluster, name) for name in facts):
        if not Report.objects.filter(id=members[0].report_id).exists():  # Erased meanwhile.
            cluster.first_report = None
        cluster.save()
    _mark([member.id for member in members if member.cluster_id != cluster.id], cluster)
    # An imported epidemic of long ago is not news.
    if not had and (
        is_active(cluster) or cluster.cases.filter(report__origin=Origin.PHONE).exists()
    ):
        webhooks.announce("cluster.detected", cluster.id)


def _mark(cases: list[int], cluster: Cluster | None) -> None:
    for start in range(0, len(cases), 10_000):
        Case.all_objects.filter(id__in=cases[start : start + 10_000]).update(cluster=cluster)
