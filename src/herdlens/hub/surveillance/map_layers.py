"""What the map draws. Cases are summed into squares, so that an answer is small at any scale."""

from typing import Any

from django import forms
from django.db.models import Avg, Count, F, IntegerField, QuerySet
from django.db.models.functions import Cast

from herdlens.hub.cases.zones import with_zones
from herdlens.hub.models import Case, Cluster

LATEST_FIRST = F("first_on").desc(nulls_last=True), "id"
_SQUARE_PIXELS = 32
_MOST_SQUARES_ACROSS = 64
#: From farther out, a zone is smaller than its case's marker.
_ZONES_FROM_ZOOM = 6
_MOST_ZONES = 300
_MOST_CLUSTERS = 200
_PAGE_SIZE = 25
_KM_A_DEGREE = 111


class View(forms.Form):
    """The part of the world that the map shows."""

    south = forms.FloatField(min_value=-90, max_value=90)
    north = forms.FloatField(min_value=-90, max_value=90)
    west = forms.FloatField(min_value=-180, max_value=180)
    east = forms.FloatField(min_value=-180, max_value=180)
    zoom = forms.IntegerField(min_value=0, max_value=20)
    #: The radius of the largest zone, in kilometres. With none, no zones are wanted.
    reach = forms.FloatField(min_value=0, max_value=200, required=False)


class Square(View):
    row = forms.IntegerField(min_value=0, max_value=2**31 - 1)
    column = forms.IntegerField(min_value=0, max_value=2**31 - 1)
    offset = forms.IntegerField(min_value=0, max_value=2**31 - 1, required=False)


def spots(cases: QuerySet[Case], view: dict[str, Any]) -> list[dict[str, Any]]:
    """For each square and disease: the mean place of its cases, and their number by state."""
    groups = _in_squares(cases, view).values_list("row", "column", "disease", "state")
    found: dict[tuple[int, int, str], dict[str, Any]] = {}
    for row, column, disease, state, *sums in groups.annotate(
        Count("id"), Avg("latitude"), Avg("longitude")
    ):
        count, *place = sums
        blank = {"row": row, "column": column, "disease": disease, "place": place, "states": {}}
        spot = found.setdefault((row, column, disease), blank)
        spot["states"][state] = count
        share = count / sum(spot["states"].values())
        means = zip(spot["place"], place, strict=True)
        spot["place"] = [round(old + (new - old) * share, 6) for old, new in means]
    return list(found.values())


def zones(cases: QuerySet[Case], view: dict[str, Any]) -> dict[str, Any]:
    """The latest confirmed cases whose zones may reach into the view."""
    if not view["reach"]:
        return {"centres": [], "note": ""}
    if view["zoom"] < _ZONES_FROM_ZOOM:
        return {"centres": [], "note": "Zoom in to see zones."}
    near = _within(with_zones(cases), view, margin=view["reach"] / _KM_A_DEGREE)
    latest = near.order_by(F("first_on").desc(nulls_last=True))
    centres = list(latest.values_list("disease", "latitude", "longitude")[: _MOST_ZONES + 1])
    note = f"Zones are drawn for the latest {_MOST_ZONES} cases here. Zoom in, or choose dates."
    return {"centres": centres[:_MOST_ZONES], "note": note * (len(centres) > _MOST_ZONES)}


def circles(clusters: QuerySet[Cluster], view: dict[str, Any]) -> list[dict[str, Any]]:
    """The largest clusters that may reach into the view."""
    near = _within(clusters, view, margin=F("radius_km") / _KM_A_DEGREE)
    return [
        {
            "id": cluster.id,
            "place": (cluster.latitude, cluster.longitude),
            "km": cluster.radius_km,
            "text": f"{cluster.disease.upper()} on {cluster.farms:,} farms, "
            f"{cluster.first_on} to {cluster.last_on}",
        }
        for cluster in near.order_by("-farms", "id")[:_MOST_CLUSTERS]
    ]


def listed(cases: QuerySet[Case], square: dict[str, Any]) -> QuerySet[Case]:
    """The next few cases in one square."""
    inside = _in_squares(cases, square).filter(row=square["row"], column=square["column"])
    return latest(inside, _PAGE_SIZE, square["offset"] or 0)


def latest(cases: QuerySet[Case], count: int, offset: int = 0) -> QuerySet[Case]:
    ids = list(cases.order_by(*LATEST_FIRST).values_list("id", flat=True)[offset : offset + count])
    return Case.objects.filter(id__in=ids).order_by(*LATEST_FIRST)


def _in_squares(cases: QuerySet[Case], view: dict[str, Any]) -> QuerySet[Any]:
    degrees = 360 / 256 / 2 ** view["zoom"] * _SQUARE_PIXELS
    widest = max(view["east"] - view["west"], view["north"] - view["south"])
    while widest / degrees > _MOST_SQUARES_ACROSS:
        degrees *= 2
    squared: QuerySet[Any] = _within(cases, view).annotate(
        row=Cast((F("latitude") + 90) / degrees, IntegerField()),
        column=Cast((F("longitude") + 180) / degrees, IntegerField()),
    )
    return squared


def _within(placed: QuerySet[Any], view: dict[str, Any], margin: Any = 0) -> QuerySet[Any]:
    """`margin` is in degrees of latitude, which are twice those of longitude at 60 degrees."""
    return placed.filter(
        latitude__range=(view["south"] - margin, view["north"] + margin),
        longitude__range=(view["west"] - 2 * margin, view["east"] + 2 * margin),
    )
