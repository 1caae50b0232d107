"""What a case's row says, given its episode and its follow-up."""

from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from typing import Any, TypeVar

from herdlens.hub.cases.episodes import STRENGTH, Episode
from herdlens.hub.models import INCUBATION, Case, LabResult, Origin, Report, Sample, Visit
from herdlens.hub.reports import herd

#: The totals that a case keeps. A visit has a field for each.
COUNTS = ("at_risk", "sick", "dead", "destroyed", "slaughtered", "vaccinated")
#: An imported record that nobody follows is taken to be over after so many incubation periods.
LAPSE_PERIODS = 2

_T = TypeVar("_T")


def summarise(
    case: Case, episode: Episode, visits: Sequence[Visit], samples: Sequence[Sample]
) -> dict[str, Any]:
    """The derived columns of `case`. Unreviewed reports add nothing to reviewed ones."""
    counted = [sighting for sighting in episode if sighting.reviewed] or episode
    lead = max(counted, key=lambda s: (STRENGTH[s.state], s.report.merged_into_id is None))
    reports = [sighting.report for sighting in counted]
    # A report with no name or place borrows that of one merged with it, for as long as that lasts.
    trees = {s.linked[0].id: s.linked for s in (lead, *counted)}
    sources = [report for tree in trees.values() for report in tree]
    days = [r.observed_on for r in reports if r.observed_on] or [s.day for s in counted if s.day]
    first_on, last_on = min(days, default=None), max(days, default=None)
    latitude, longitude = _first(report.place for report in sources) or (None, None)
    counts = _counts(reports, visits, first_on)
    latest = counts[-1] if counts else {}
    own_samples = [sample for sample in samples if sample.disease == lead.disease]
    serotypes = (
        *(sample.serotype for sample in own_samples),
        *(report.details.get("source", {}).get("serotype") for report in reports),
    )
    followed = visits or samples or case.assignee_id or case.due_on
    listed = all(r.origin == Origin.RECORD and r.reviewed_by_id is None for r in reports)
    lapses_on = last_on and last_on + LAPSE_PERIODS * INCUBATION[lead.disease]
    return {
        "farm_id": lead.linked[0].farm_id,
        "report_id": lead.report.id,
        "disease": lead.disease,
        "state": lead.state,
        "lab_result": LabResult.POSITIVE
        if any(s.sampled for s in episode)
        else _negative(own_samples),
        "serotype": (_first(serotypes) or "")[:200],
        "team_id": _first(report.team_id for report in sources),
        "farm_name": _first(report.farm_name for report in sources) or "",
        **area_of(sources),
        "first_on": first_on,
        "last_on": last_on,
        "week": first_on and first_on - timedelta(first_on.weekday()),
        "ended_on": case.closed_on or (lapses_on if listed and not followed else None),
        "latitude": latitude,
        "longitude": longitude,
        "counts": counts,
        "counted_on": date.fromisoformat(latest["on"]) if latest.get("on") else None,
        **{name: latest.get(name) for name in ("at_risk", "sick", "dead")},
    }


def area_of(reports: Sequence[Report]) -> dict[str, str]:
    """The first country and area that the reports give, or else that their teams do."""
    areas = [(report.country, report.admin1) for report in reports] + [r.area for r in reports]
    return {
        "country": _first(country for country, _ in areas) or "",
        "admin1": _first(admin1 for _, admin1 in areas) or "",
    }


def counts_on(counts: list[dict[str, Any]], day: date = date.max) -> dict[str, int | None]:
    """The totals at the end of a day, from a case's `counts`."""
    known = [totals for totals in counts if (totals["on"] or "") <= day.isoformat()]
    return {name: known[-1].get(name) if known else None for name in COUNTS}


def _counts(
    reports: Sequence[Report], visits: Sequence[Visit], first_on: date | None
) -> list[dict[str, Any]]:
    """A report can only raise a total, as it may be about one animal. A visit replaces a report's.

    It does not lower an earlier visit's: animals that recovered were still sick in this episode.
    """
    events = [(r.observed_on or first_on, False, herd.reported_counts(r)) for r in reports]
    for visit in visits:
        given = {name: getattr(visit, name) for name in (*COUNTS, "examined")}
        events.append((visit.visited_on, True, {n: c for n, c in given.items() if c is not None}))
    totals: dict[str, int] = {}
    seen_by_vets: dict[str, int] = {}
    by_day = {}
    for day, is_visit, given in sorted(events, key=lambda event: (event[0] or date.min, event[1])):
        if not given:
            continue
        floor = seen_by_vets if is_visit else totals
        raised = {name: max(count, floor.get(name, 0)) for name, count in given.items()}
        totals |= raised
        if is_visit:
            seen_by_vets |= {name: count for name, count in raised.items() if name != "at_risk"}
        if "at_risk" in totals or "examined" in totals:
            totals["at_risk"] = max(totals.values())
            totals.pop("examined", None)
        by_day[day] = {"on": day and day.isoformat(), **totals}
    return list(by_day.values())


def _negative(samples: Sequence[Sample]) -> str:
    return LabResult.NEGATIVE if any(s.result == LabResult.NEGATIVE for s in samples) else ""


def _first(values: Iterable[_T | None]) -> _T | None:
    return next(filter(None, values), None)
