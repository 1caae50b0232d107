"""A herd's counts, and whether they can be right."""

from collections.abc import Mapping

from herdlens.hub.models import Report

_PARTS = ("examined", "sick", "dead", "destroyed", "slaughtered", "vaccinated")


def contradiction(total: int | None, counts: Mapping[str, int | None]) -> str:
    """Why these cannot be the counts of a herd of `total`, which includes the dead, or nothing."""
    if total is None:
        return ""
    for name in _PARTS:
        if (count := counts.get(name) or 0) > total:
            return f"{count:,} {name} cannot be right in a herd of {total:,}"
    if (
        gone := sum(counts.get(name) or 0 for name in ("dead", "destroyed", "slaughtered"))
    ) > total:
        return f"{gone:,} dead, destroyed or slaughtered cannot be right in a herd of {total:,}"
    return ""


def contradiction_in(report: Report) -> str:
    herd = report.details.get("herd", {})
    return contradiction(herd.get("total"), herd)


def reported_counts(report: Report) -> dict[str, int]:
    """What a report adds to its case's totals, under the names of a visit's. Slips add nothing."""
    if contradiction_in(report):
        return {}
    herd, source = report.details.get("herd", {}), report.details.get("source", {})
    counts = {"at_risk": herd.get("total"), "sick": herd.get("sick"), "dead": herd.get("dead")}
    for name in ("destroyed", "slaughtered"):  # An import keeps these as text.
        text = source.get(name, "")
        counts[name] = int(text) if text.isdecimal() and len(text) < 10 else None
    return {name: count for name, count in counts.items() if count is not None}


def found_well(report: Report) -> bool:
    """Whether it says that no animal is sick or dead."""
    herd = report.details.get("herd", {})
    return herd.get("sick") == 0 and not herd.get("dead")
