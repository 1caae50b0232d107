"""The zones around a case: the farms inside them, and their outlines."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.db.models import Q, QuerySet

from herdlens.hub.models import CONFIRMED, Case, Farm, Hub, Place
from herdlens.hub.reports.farms import EARTH_KM, distance_km

#: From the inside out.
KINDS = ("protection", "surveillance")
_CORNERS = 72


@dataclass(frozen=True)
class Neighbour:
    farm_id: Any
    km: float
    #: The innermost zone that it is in.
    zone: str


def with_zones(cases: QuerySet[Case]) -> QuerySet[Case]:
    """Confirmation starts a case's zones, and closing it ends them."""
    return cases.filter(state__in=CONFIRMED, closed_on=None, latitude__isnull=False)


def radii(hub: Hub, disease: str) -> dict[str, float]:
    return {kind: hub.radius_km(disease, kind) for kind in KINDS}


def farms_within(centre: Place, km: dict[str, float]) -> list[Neighbour]:
    """The nearest first."""
    reach = max(km.values())
    north = math.degrees(reach / EARTH_KM)
    near = Farm.objects.filter(latitude__range=(centre[0] - north, centre[0] + north))
    if abs(centre[0]) + north < 89:
        east = north / math.cos(math.radians(abs(centre[0]) + north))
        sides = Q()
        for middle in (centre[1] - 360, centre[1], centre[1] + 360):
            sides |= Q(longitude__range=(middle - east, middle + east))
        near = near.filter(sides)
    found: list[Neighbour] = []
    rows = near.values_list("id", "latitude", "longitude", "merged_into")
    for farm_id, latitude, longitude, merged_into in rows:
        assert latitude is not None
        assert longitude is not None
        distance = distance_km(centre, (latitude, longitude))
        if distance <= reach and merged_into is None:
            zone = next(kind for kind in KINDS if distance <= km[kind])
            found.append(Neighbour(farm_id, distance, zone))
    return sorted(found, key=lambda neighbour: (neighbour.km, neighbour.farm_id))


def features(cases: QuerySet[Case]) -> Iterator[dict[str, Any]]:
    """A GeoJSON polygon for each zone of each case. The larger comes first, to be drawn below."""
    hub = Hub.objects.get()
    for case in with_zones(cases).defer("counts").order_by("id").iterator():
        assert case.place is not None
        for kind, km in reversed(radii(hub, case.disease).items()):
            yield {
                "type": "Feature",
                "geometry": {"type": "Polygon", "coordinates": [circle(case.place, km)]},
                "properties": {
                    "case_id": case.id,
                    "zone": kind,
                    "radius_km": km,
                    "disease": case.disease,
                    "state": case.state,
                    "observed_on": case.first_on and case.first_on.isoformat(),
                    "country": case.country or None,
                    "admin1": case.admin1 or None,
                },
            }


def circle(centre: Place, km: float) -> list[tuple[float, float]]:
    """Longitudes and latitudes, anticlockwise. They run on past 180 degrees, so as not to jump."""
    north, angle = math.radians(centre[0]), km / EARTH_KM
    ring = []
    for corner in range(_CORNERS):
        bearing = -2 * math.pi * corner / _CORNERS
        sine = math.sin(north) * math.cos(angle)
        sine += math.cos(north) * math.sin(angle) * math.cos(bearing)
        east = math.atan2(
            math.sin(bearing) * math.sin(angle) * math.cos(north),
            math.cos(angle) - math.sin(north) * sine,
        )
        latitude = math.degrees(math.asin(max(-1, min(1, sine))))
        ring.append((round(centre[1] + math.degrees(east), 5), round(latitude, 5)))
    return [*ring, ring[0]]
