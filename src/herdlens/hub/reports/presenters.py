"""A report's contents, in words for its page."""

from typing import Any

from herdlens.hub.models import Report
from herdlens.hub.reports.herd import contradiction_in
from herdlens.screening.advice import percent, title
from herdlens.screening.findings import DISEASES, Finding

_SYMPTOMS = {
    "fever": "fever",
    "drooling": "drooling",
    "lameness": "lameness",
    "milk_drop": "less milk",
    "others_sick": "others sick",
}
_LANGUAGES = {
    "en": "English",
    "fr": "French",
    "hi": "Hindi",
    "pt": "Portuguese",
    "sw": "Swahili",
    "ur": "Urdu",
}


def symptoms(report: Report, answer: str = "yes") -> str:
    answers = report.details.get("symptoms", {})
    return ", ".join(words for name, words in _SYMPTOMS.items() if answers.get(name) == answer)


def warning_signs(report: Report) -> str:
    """Its symptoms and its sick and dead, as lists show them."""
    herd = report.details.get("herd", {})
    counts = (f"{herd[name]:,} {name}" for name in ("sick", "dead") if herd.get(name))
    return ", ".join(filter(None, (symptoms(report), *counts)))


def facts(report: Report) -> list[tuple[str, object]]:
    """Each thing that the report says, with its name."""
    details = report.details
    herd, source = details.get("herd", {}), details.get("source", {})
    counts = (f"{herd[name]:,} {name}" for name in ("total", "sick", "dead") if name in herd)
    years, months = divmod(details.get("age_months", 0), 12)
    listed = {
        "Area": ", ".join(filter(None, report.area[::-1])),
        "Symptoms": symptoms(report),
        "Not seen": symptoms(report, "no"),
        "Not sure of": symptoms(report, "unknown"),
        "Herd": ", ".join(counts)
        + " (cannot be right, so not counted)" * bool(contradiction_in(report)),
        "Ear tag": report.ear_tag,
        "Species": details.get("species"),
        "Breed": details.get("breed"),
        "Age": "age_months" in details and f"{years} y {months} m",
        **{
            f"{disease.upper()} vaccine": ", ".join(
                filter(None, (dose["status"], dose.get("date")))
            )
            for disease, dose in details.get("vaccination", {}).items()
        },
        "Notes": details.get("notes"),
        "Phone's result": "result" in details
        and title(details["result"]) + ", with gaps in the check" * details["incomplete"],
        "Language": _LANGUAGES.get(details.get("language"), details.get("language")),
        **{
            name.replace("_", " ").capitalize(): value
            for name, value in source.items()
            if name not in ("country", "region")
        },
    }
    return [(name, value) for name, value in listed.items() if value]


def look(result: dict[str, Any]) -> dict[str, str]:
    """What the phone or the hub made of one photo."""
    chances = result.get("probabilities") or {}
    named = (f"{d.upper()} {percent(chances[d])}" for d in DISEASES if chances.get(d) is not None)
    return {
        "finding": title(Finding(result["finding"])),
        "detail": ", ".join(filter(None, [result.get("reason"), *named])),
        "model": result["model"],
    }
