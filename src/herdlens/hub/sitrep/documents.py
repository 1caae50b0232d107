"""The situation report as a page that stands alone, and as a workbook."""

from collections.abc import Callable
from datetime import timedelta
from typing import IO, Any

from django.template.loader import render_to_string
from django.utils import timezone

from herdlens.files.workbooks import Sheet, write_workbook
from herdlens.hub.cases.rows import CASE_COLUMNS
from herdlens.hub.models import Case, Disease, State
from herdlens.hub.sitrep import static_map
from herdlens.hub.sitrep.statistics import CURVE_DAYS, FIGURES, Sitrep
from herdlens.hub.surveillance import curves

#: A situation report is passed on, so it has no phone numbers and names no vet.
_OUTBREAK_COLUMNS = (
    CASE_COLUMNS[0],
    "new",
    *(name for name in CASE_COLUMNS[1:] if name not in ("callback_number", "assignee", "due_on")),
)
_COUNTS = ("herd_total", "herd_sick", "herd_dead", "destroyed", "slaughtered", "vaccinated")


def page_context(sitrep: Sitrep, most_rows: int | None = None) -> dict[str, Any]:
    listed = sitrep.cases
    if most_rows and sitrep.total["cases"] > most_rows:
        latest = listed.order_by("-first_on", "-id").values_list("id", flat=True)
        listed = Case.objects.filter(id__in=list(latest[:most_rows]))
    span = sitrep.curve_from, sitrep.last_on
    return {
        "sitrep": sitrep,
        "made_at": timezone.now(),
        "curves": [
            (Disease(disease), curves.chart(days, curves.REVIEWED, *span, daily=True))
            for disease, days in sitrep.daily.items()
        ],
        "curve_days": CURVE_DAYS,
        "states": [State(state) for state in curves.REVIEWED],
        "map": static_map.draw(sitrep.cases, sitrep.last_on),
        "outbreaks": [
            row | {"counts": ["\N{EN DASH}" if row[n] is None else f"{row[n]:,}" for n in _COUNTS]}
            for row in sitrep.outbreaks(listed)
        ],
    }


def write_html(sitrep: Sitrep, file: IO[bytes]) -> None:
    style = (static_map.ASSETS / "style.css").read_text(encoding="utf-8")
    context = page_context(sitrep) | {"style": style}
    file.write(render_to_string("hub/sitrep/standalone.html", context).encode())


def write_xlsx(sitrep: Sitrep, file: IO[bytes]) -> None:
    about = {
        "From": sitrep.first_on,
        "To": sitrep.last_on,
        "Covers": sitrep.scope or "All diseases and areas",
        **{name.replace("_", " ").capitalize(): sitrep.total[name] for name in FIGURES},
        "Cases with no count of the sick": sitrep.left_out["uncounted"],
        "Left out: unreviewed": sitrep.left_out["unreviewed"],
        "Left out: no date": sitrep.left_out["undated"],
    }
    days = [sitrep.curve_from + timedelta(n) for n in range(CURVE_DAYS)]
    daily = (
        {"day": day, "disease": disease, "new": counts[day].total()}
        | {state: counts[day][state] for state in curves.REVIEWED}
        for disease, counts in sitrep.daily.items()
        for day in days
    )
    sheets = (
        Sheet("Summary", ("item", "value"), [{"item": k, "value": v} for k, v in about.items()]),
        Sheet("By disease", ("disease", *FIGURES), sitrep.by_disease),
        Sheet("By area", ("country", "admin1", "disease", *FIGURES), sitrep.by_area),
        Sheet("Daily", ("day", "disease", "new", *map(str, curves.REVIEWED)), daily),
        Sheet("Outbreaks", _OUTBREAK_COLUMNS, sitrep.outbreaks()),
    )
    write_workbook(sheets, file)


WRITERS: dict[str, Callable[[Sitrep, IO[bytes]], None]] = {"html": write_html, "xlsx": write_xlsx}
