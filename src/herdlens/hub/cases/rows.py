"""Cases as rows of a file, for exports and the situation report."""

from collections.abc import Iterator
from datetime import date
from typing import Any

from django.db.models import F, QuerySet

from herdlens.hub.cases.summary import counts_on
from herdlens.hub.models import Case

#: Those that a report's row has too keep their names. `status` would be read as a state.
CASE_COLUMNS = (
    *("case_id", "state", "disease", "observed_on", "last_observed_on", "case_status", "closed_on"),
    *("latitude", "longitude", "place_quality", "farm", "farm_id", "country", "admin1", "team"),
    *("report_id", "origin", "source", "received_at", "reported_on", "species", "breed"),
    *("herd_total", "herd_sick", "herd_dead", "destroyed", "slaughtered", "vaccinated"),
    *("lab_result", "serotype", "callback_number", "assignee", "due_on", "cluster_id"),
)


def case_rows(cases: QuerySet[Case], as_of: date | None = None) -> Iterator[dict[str, Any]]:
    """The latest first. With `as_of`, the counts and the status are those of that day's end."""
    latest = cases.order_by(F("first_on").desc(nulls_last=True), "-id")
    joined = latest.select_related("team", "assignee").annotate(
        details=F("report__details"), origin=F("report__origin"), at=F("report__received_at")
    )
    for case in joined.iterator():
        details, counts = case.details, counts_on(case.counts, as_of or date.max)
        source, status = details.get("source", {}), case.status_on(as_of)
        accuracy = (details.get("place") or {}).get("accuracy_m")
        as_sent = accuracy and details["place"]["latitude"] == case.latitude
        row = {
            "case_id": case.id,
            "state": case.state,
            "disease": case.disease,
            "observed_on": case.first_on,
            "last_observed_on": case.last_on,
            "case_status": status,
            "closed_on": case.closed_on if status != "active" else None,
            "latitude": case.latitude,
            "longitude": case.longitude,
            "place_quality": f"Within {accuracy:.0f} m" if as_sent else source.get("place_quality"),
            "farm": case.farm_name,
            "farm_id": str(case.farm_id),
            "country": case.country,
            "admin1": case.admin1,
            "team": case.team and case.team.name,
            "report_id": str(case.report_id),
            "origin": case.origin,
            "source": source.get("source"),
            "received_at": case.at.isoformat(),
            "reported_on": source.get("reported") or case.at.date(),
            **{name: details.get(name) for name in ("species", "breed", "callback_number")},
            "herd_total": counts["at_risk"],
            "herd_sick": counts["sick"],
            "herd_dead": counts["dead"],
            **{name: counts[name] for name in ("destroyed", "slaughtered", "vaccinated")},
            "lab_result": case.lab_result,
            "serotype": case.serotype,
            "assignee": case.assignee and case.assignee.username,
            "due_on": case.due_on,
            "cluster_id": case.cluster_id,
        }
        yield {name: None if row[name] == "" else row[name] for name in CASE_COLUMNS}
