"""The map, the curves, the clusters and their settings."""

import re
from collections import Counter
from datetime import date, timedelta
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Count, Max, Min, QuerySet
from django.http import HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from herdlens.hub.cases.derivation import outdate_clusters
from herdlens.hub.filters import CaseFilter
from herdlens.hub.middleware import POLICY
from herdlens.hub.models import INCUBATION, Case, Cluster, Disease, Hub, Report, State, write_lock
from herdlens.hub.surveillance import curves, map_layers
from herdlens.hub.surveillance.clusters import MIN_FARMS, is_active
from herdlens.hub.view_helpers import Request, paged, posted, status_of, valid

_ZONES = ("protection", "surveillance")
_TILES = re.compile(r"(https?://[a-z0-9.-]+(?::\d+)?)/(?=.*\{z\})(?=.*\{x\})(?=.*\{y\})\S+")


class _SettingsForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Hub
        fields = (
            *(f"{disease}_{kind}_km" for disease in Disease for kind in (*_ZONES, "cluster")),
            *("tile_url", "tile_credit"),
        )

    def clean_tile_url(self) -> str:
        url: str = self.cleaned_data["tile_url"]
        if url and (not _TILES.fullmatch(url) or re.search(r"\{(?![xyz]\})", url)):
            raise forms.ValidationError("Give one like https://tiles.example.org/{z}/{x}/{y}.png")
        return url

    def clean(self) -> dict[str, Any]:
        for disease in Disease:
            inner, outer = (self.cleaned_data.get(f"{disease}_{zone}_km") for zone in _ZONES)
            if inner and outer and inner > outer:
                text = f"It cannot be wider than the surveillance zone, which is {outer:g} km."
                self.add_error(f"{disease}_protection_km", text)
        return self.cleaned_data


def case_map(request: Request) -> HttpResponse:
    form, hub = CaseFilter(request.GET), Hub.objects.get()
    cases, cluster = form.cases(), form.cleaned_data["cluster"]
    groups = cases.values("disease", "state").annotate(
        all=Count("id"),
        placed=Count("latitude"),
        south=Min("latitude"),
        west=Min("longitude"),
        north=Max("latitude"),
        east=Max("longitude"),
    )
    rows = sorted(groups, key=lambda row: (row["disease"], -State.values.index(row["state"])))
    placed: list[Any] = [row for row in rows if row["placed"]]
    corners = ((min, "south"), (min, "west"), (max, "north"), (max, "east"))
    radii = {d: {kind: hub.radius_km(d, kind) for kind in _ZONES} for d in Disease.values}
    context = {
        "form": form,
        "counts": [
            (row["disease"], State(row["state"]), row["placed"], row["all"] - row["placed"])
            for row in rows
        ],
        "undated": form.cases(undated=True).count(),
        "rows": paged(request, cases.order_by(*map_layers.LATEST_FIRST))
        if cluster
        else map_layers.latest(cases, 10),
        "radii": radii,
        "setup": {
            "bounds": placed and [pick(row[side] for row in placed) for pick, side in corners],
            "data": reverse("map-data"),
            "square": reverse("map-square"),
            "cluster": bool(cluster),
            "tiles": hub.tile_url,
            "credit": hub.tile_credit,
        },
    }
    response = render(request, "hub/surveillance/map.html", context)
    if tiles := _TILES.fullmatch(hub.tile_url):
        response["Content-Security-Policy"] = f"{POLICY} {tiles[1]}"  # It ends with img-src.
    return response


def map_data(request: Request) -> HttpResponse:
    form, view = CaseFilter(request.GET), valid(map_layers.View(request.GET))
    cases = form.cases()
    drawn = {
        "spots": map_layers.spots(cases, view),
        "zones": map_layers.zones(cases, view),
        "clusters": map_layers.circles(_clusters(form), view),
    }
    return JsonResponse(drawn)


def map_square(request: Request) -> HttpResponse:
    cases = map_layers.listed(
        CaseFilter(request.GET).cases(), valid(map_layers.Square(request.GET))
    )
    listed = [
        {
            "farm": case.farm_name,
            "state": case.get_state_display(),
            "day": case.first_on,
            "url": reverse("case", args=[case.id]),
        }
        for case in cases
    ]
    return JsonResponse({"cases": listed})


def trends(request: Request) -> HttpResponse:
    form = CaseFilter(request.GET)
    counts = curves.weekly(form.cases())
    undated = dict(form.cases(undated=True).values_list("disease").annotate(Count("id")))
    sections = []
    for disease in Disease:
        weeks = counts.get(disease, {})
        if not (weeks or disease in undated):
            continue
        section: dict[str, Any] = {"disease": disease, "undated": undated.get(disease, 0)}
        if weeks:
            span, total = (min(weeks), max(weeks)), sum(weeks.values(), Counter())
            shown = (*curves.REVIEWED, State.UNREVIEWED)
            section |= {
                "totals": [(state, total[state]) for state in shown],
                "reviewed": curves.chart(weeks, curves.REVIEWED, *span),
                "unreviewed": curves.chart(weeks, (State.UNREVIEWED,), *span),
                "weeks": [
                    (week.isoformat(), [f"{weeks[week][state]:,}" for state in shown])
                    for week in sorted(weeks, reverse=True)
                ],
            }
        sections.append(section)
    # The week at the turn of a year lies in two, and may have cases in only one.
    days = {week + timedelta(d) for weeks in counts.values() for week in weeks for d in (0, 6)}
    years = [
        (year, str(date(year, 1, 1)), str(date(year, 12, 31)))
        for year in sorted({day.year for day in days})
        if form.cases().filter(first_on__year=year).exists()
    ]
    context = {
        "form": form,
        "sections": sections,
        "years": years if years[1:] and not form.cleaned_data["since"] else [],
    }
    return render(request, "hub/surveillance/trends.html", context)


def clusters(request: Request) -> HttpResponse:
    form, hub = CaseFilter(request.GET), Hub.objects.get()
    largest_first = request.GET.get("order") == "size"
    found = _clusters(form)
    page = paged(request, found.order_by("-farms", "id") if largest_first else found)
    firsts = Report.objects.in_bulk([cluster.first_report_id for cluster in page])
    for name in ("state", "status", "team"):
        del form.fields[name]
    context = {
        "form": form,
        "rows": page,
        "clusters": [(c, is_active(c), firsts.get(c.first_report_id)) for c in page],
        "rules": [(d.upper(), hub.radius_km(d, "cluster"), INCUBATION[d].days) for d in Disease],
        "min_farms": MIN_FARMS,
        "updating": hub.cases_revision != hub.clusters_revision,
    }
    return render(request, "hub/surveillance/clusters.html", context)


def settings(request: Request) -> HttpResponse:
    form = _SettingsForm(posted(request), instance=Hub.objects.get())
    if form.is_valid():
        with write_lock():
            form.instance.save(update_fields=list(form.fields))
            outdate_clusters()
        messages.success(request, "The settings were saved.")
        return redirect("settings")
    return render(request, "hub/surveillance/settings.html", {"form": form}, status=status_of(form))


def _clusters(form: CaseFilter) -> QuerySet[Cluster]:
    given = valid(form)
    conditions = {
        "disease": given["disease"],
        "last_on__gte": given["since"],
        "first_on__lte": given["until"],
        "id": given["cluster"],
    }
    matching = Cluster.objects.filter(**{name: v for name, v in conditions.items() if v})
    if given["country"] or given["admin1"]:
        matching = matching.filter(id__in=Case.objects.filter(form.area()).values("cluster"))
    return matching.order_by("-last_on", "id")
