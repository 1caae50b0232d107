"""Farms as rows of a list or a file, with how to reach them and what is known of them."""

from collections.abc import Iterator, Sequence
from typing import Any
from uuid import UUID

from django.db.models import Q

from herdlens.hub.cases.zones import Neighbour
from herdlens.hub.models import Case, Farm, Report, Visit

ZONE_COLUMNS = (
    *("zone", "distance_km", "farm", "farm_id", "latitude", "longitude", "country", "admin1"),
    *("team", "callback_number", "herd_total", "active_cases", "last_visit_on", "found_well"),
)
_BATCH = 500


def described(ids: Sequence[UUID]) -> list[dict[str, Any]]:
    """A row for each farm that still exists, in the order given."""
    rows: dict[Any, dict[str, Any]] = {
        farm.id: {
            "farm": farm.display_name,
            "farm_id": str(farm.id),
            **{
                name: getattr(farm, name) for name in ("latitude", "longitude", "country", "admin1")
            },
            "team": farm.team and farm.team.name,
            "area": farm.area_name,
            "cases": [],
        }
        for farm in Farm.objects.filter(id__in=ids).select_related("team")
    }
    reports = Report.objects.filter(farm__in=rows).order_by("received_at")
    for farm_id, details in reports.values_list("farm", "details"):
        given = {
            "callback_number": details.get("callback_number"),
            "herd_total": details.get("herd", {}).get("total"),
        }
        rows[farm_id] |= {name: value for name, value in given.items() if value}
    cases = Case.all_objects.filter(farm__in=rows).defer("counts").order_by("id").in_bulk()
    for case in cases.values():
        if case.counted and case.status == "active":
            rows[case.farm_id]["cases"].append(case)
    for visit in Visit.objects.filter(Q(farm__in=rows) | Q(case__in=cases)):
        row = rows[cases[visit.case_id].farm_id if visit.case_id else visit.farm_id]
        row |= {"last_visit_on": visit.visited_on, "found_well": visit.found_well}
        row["herd_total"] = visit.at_risk or row.get("herd_total") or visit.examined
    return [rows[each] for each in ids if each in rows]


def in_zones(neighbours: Sequence[Neighbour]) -> Iterator[dict[str, Any]]:
    for start in range(0, len(neighbours), _BATCH):
        batch = {each.farm_id: each for each in neighbours[start : start + _BATCH]}
        for row in described(list(batch)):
            neighbour = batch[UUID(row["farm_id"])]
            yield row | {
                "zone": neighbour.zone,
                "distance_km": round(neighbour.km, 2),
                "active_cases": "; ".join(f"{case} ({case.state})" for case in row["cases"]),
            }
