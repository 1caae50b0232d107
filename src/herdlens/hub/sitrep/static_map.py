"""A map of cases as SVG shapes, which prints and needs no script."""

import functools
import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
from django.db.models import Count, F, IntegerField, Max, Min, Q, QuerySet
from django.db.models.functions import Cast
from numpy.typing import NDArray

from herdlens.hub.cases import zones
from herdlens.hub.models import CONFIRMED, Case, Hub
from herdlens.hub.reports.farms import EARTH_KM

ASSETS = Path(__file__).parents[1] / "assets"
WIDTH, HEIGHT = 720, 400
_KM_A_DEGREE = math.radians(EARTH_KM)
_MARGIN_KM = 55
_MOST_ZONES = 300
_MOST_LABELS = 30
#: Cases in one square of so many pixels share a marker.
_SQUARE = 8
_RENAMED = {"Macedonia": "North Macedonia", "Turkey": "Türkiye"}


@dataclass(frozen=True)
class _Projection:
    """Equirectangular, true to scale at the middle latitude."""

    north: float
    west: float
    #: Pixels to a degree of longitude, and of latitude.
    across: float
    down: float

    def __call__(self, latitude: Any, longitude: Any) -> tuple[Any, Any]:
        return (longitude - self.west) * self.across, (self.north - latitude) * self.down


def draw(cases: QuerySet[Case], day: date) -> dict[str, Any] | None:
    """What the template needs to draw the cases as they stood on a day, if any has a place."""
    placed = cases.exclude(latitude=None)
    box = placed.aggregate(
        south=Min("latitude"), north=Max("latitude"), west=Min("longitude"), east=Max("longitude")
    )
    if box["south"] is None:
        return None
    project = _fit(**box)
    x, y = project(F("latitude"), F("longitude"))
    ended = Q(ended_on__lte=day)
    squares = placed.values(
        "disease", column=Cast(x / _SQUARE, IntegerField()), row=Cast(y / _SQUARE, IntegerField())
    ).annotate(
        count=Count("id"),
        number=Min("id"),
        active=Count("id", filter=~ended),
        confirmed=Count("id", filter=~ended & Q(state__in=CONFIRMED)),
        x=Min(x),
        y=Min(y),
    )
    markers = sorted(squares, key=lambda square: (square["active"] > 0, square["confirmed"] > 0))
    zoned = placed.filter(state__in=CONFIRMED).exclude(closed_on__lte=day).order_by("-first_on")
    centres = list(zoned.values_list("disease", "latitude", "longitude")[: _MOST_ZONES + 1])
    hub, pixels_a_km = Hub.objects.get(), project.down / _KM_A_DEGREE
    steps = (digit * 10**power for power in range(5) for digit in (1, 2, 5))
    scale_km = next(km for km in steps if km * pixels_a_km > 60)
    return {
        "width": WIDTH,
        "height": HEIGHT,
        **_countries_in_view(project),
        "markers": list(_markers(markers)),
        "zones": [
            (disease, kind, *_rounded(*project(*place), hub.radius_km(disease, kind) * pixels_a_km))
            for kind in reversed(zones.KINDS)
            for disease, *place in (centres if len(centres) <= _MOST_ZONES else [])
        ],
        "too_many_zones": len(centres) > _MOST_ZONES,
        "scale": (scale_km, round(scale_km * pixels_a_km)),
    }


def _fit(south: float, north: float, west: float, east: float) -> _Projection:
    narrowing = max(0.1, math.cos(math.radians((south + north) / 2)))
    margin = 2 * _MARGIN_KM / _KM_A_DEGREE
    down = 0.92 * min(
        HEIGHT / (north - south + margin), WIDTH / ((east - west) * narrowing + margin)
    )
    across = down * narrowing
    return _Projection(
        (south + north + HEIGHT / down) / 2, (west + east - WIDTH / across) / 2, across, down
    )


def _markers(squares: list[Any]) -> Iterator[dict[str, Any]]:
    """A few markers are labelled, and a label steps down from any that would be in its way."""
    for position, square in enumerate(squares):
        count, place = square["count"], (square["x"], square["y"])
        x, y, radius = _rounded(*place, min(8, 4 + math.log2(count) / 2))
        look = "confirmed" if square["confirmed"] else "suspected" if square["active"] else "closed"
        marker: dict[str, Any] = {
            "x": x,
            "y": y,
            "r": radius,
            "look": f"{square['disease']} {look}",
        }
        if len(squares) <= _MOST_LABELS:
            near = (math.dist(place, (s["x"], s["y"])) < _SQUARE for s in squares[:position])
            marker["label"] = f"{square['number']}" + f" +{count - 1}" * (count > 1)
            marker["dy"] = f"{0.35 + 1.2 * sum(near):.2f}em"
        yield marker


def _rounded(*lengths: float) -> list[str]:
    return [f"{length:.1f}" for length in lengths]


def _countries_in_view(project: _Projection) -> dict[str, Any]:
    paths, names = [], []
    frame = np.array([WIDTH, HEIGHT])
    for name, rings in _countries():
        for position, ring in enumerate(rings):
            points = np.stack(project(ring[:, 1], ring[:, 0]), axis=1)
            low, high = points.min(0), points.max(0)
            if (high < 0).any() or (low > frame).any():
                continue
            # What lies outside is folded onto a line beyond the frame, which keeps the path short.
            kept = points.clip(-5, frame + 5).round().astype(int)
            steps = np.diff(kept, axis=0, prepend=[[-9, -9]]).any(axis=1)
            paths.append("M" + " ".join(f"{x},{y}" for x, y in kept[steps].tolist()) + "Z")
            middle = (low + high) / 2
            roomy = high[0] - low[0] > 30 + 7 * len(name)
            if position == 0 and roomy and (middle > 30).all() and (middle < frame - 30).all():
                names.append((name, *_rounded(*middle)))
    return {"land": paths, "names": names}


@functools.cache
def _countries() -> list[tuple[str, list[NDArray[np.float64]]]]:
    """Each country's outlines, the longest first, from the TopoJSON that the map's page loads."""
    world = json.loads((ASSETS / "countries-50m.json").read_bytes())
    scale, shift = world["transform"]["scale"], world["transform"]["translate"]
    arcs = [np.cumsum(arc, axis=0) * scale + shift for arc in world["arcs"]]
    countries = []
    for shape in world["objects"]["countries"]["geometries"]:
        polygons = [shape["arcs"]] if shape["type"] == "Polygon" else shape["arcs"]
        rings = [
            np.concatenate([arcs[at] if at >= 0 else arcs[~at][::-1] for at in polygon[0]])
            for polygon in polygons
        ]
        for ring in rings:  # One that crosses 180 degrees would be drawn right across the world.
            if np.ptp(ring[:, 0]) > 300:
                ring[ring[:, 0] < 0, 0] += 360
        if (name := shape["properties"]["name"]) != "Antarctica":
            countries.append((_RENAMED.get(name, name), sorted(rings, key=len, reverse=True)))
    return countries
