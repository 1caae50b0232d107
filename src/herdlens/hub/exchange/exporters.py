"""Reports and cases as files, a row at a time."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import IO, Any, BinaryIO, cast

from django.db.models import QuerySet
from typing_extensions import TypedDict  # Pydantic needs this one before Python 3.12.

from herdlens.files.tables import write_csv
from herdlens.files.workbooks import Sheet, write_workbook
from herdlens.hub.cases.rows import CASE_COLUMNS, case_rows
from herdlens.hub.downloads import write_features
from herdlens.hub.models import Case, Report


class Row(TypedDict):
    """One report."""

    report_id: str
    state: str
    disease: str | None
    observed_on: str | None
    latitude: float | None
    longitude: float | None
    farm: str | None
    farm_id: str
    merged_into: str | None
    origin: str
    team: str | None
    received_at: str
    concern: str
    symptoms: str | None
    ear_tag: str | None
    species: str | None
    breed: str | None
    age_months: int | None
    lsd_vaccinated: str | None
    lsd_vaccinated_on: str | None
    fmd_vaccinated: str | None
    fmd_vaccinated_on: str | None
    herd_total: int | None
    herd_sick: int | None
    herd_dead: int | None
    callback_number: str | None
    notes: str | None
    country: str | None
    admin1: str | None
    serotype: str | None
    condition: str | None
    case_id: int | None
    case_state: str | None


COLUMNS = tuple(Row.__annotations__)
_STORED = {
    **{name: name for name in COLUMNS if name in {f.name for f in Report._meta.fields}},
    "report_id": "id",
    "farm": "farm_name",
    "farm_id": "farm_id",
    "team": "team__name",
    "case_id": "case_id",
    "case_state": "case__state",
    "team_country": "team__country",
    "team_admin1": "team__admin1",
}


def rows(reports: QuerySet[Report]) -> Iterator[Row]:
    stored = reports.order_by("-received_at", "id").values_list("details", *_STORED.values())
    for details, *values in stored.iterator():
        row = _from_details(details) | dict(zip(_STORED, map(_plain, values), strict=True))
        row |= {name: row[name] or row[f"team_{name}"] for name in ("country", "admin1")}
        yield cast(Row, {name: row.get(name) for name in COLUMNS})


#: By a file's suffix.
WRITERS: dict[str, Callable[[QuerySet[Report], IO[bytes]], None]] = {
    "csv": lambda reports, file: write_csv(rows(reports), COLUMNS, cast(BinaryIO, file)),
    "geojson": lambda reports, file: write_features(_points(rows(reports)), file),
}
CASE_WRITERS: dict[str, Callable[[QuerySet[Case], IO[bytes]], None]] = {
    "csv": lambda cases, file: write_csv(case_rows(cases), CASE_COLUMNS, cast(BinaryIO, file)),
    "geojson": lambda cases, file: write_features(_points(case_rows(cases)), file),
    "xlsx": lambda cases, file: write_workbook(
        [Sheet("Cases", CASE_COLUMNS, case_rows(cases))], file
    ),
}


def _points(found: Iterable[Mapping[str, Any]]) -> Iterator[dict[str, Any]]:
    """A row with no place is a feature with no geometry."""
    for properties in map(dict, found):
        place = [properties.pop("longitude"), properties.pop("latitude")]
        geometry = None if None in place else {"type": "Point", "coordinates": place}
        yield {"type": "Feature", "geometry": geometry, "properties": properties}


def _from_details(details: dict[str, Any]) -> dict[str, Any]:
    source = details.get("source", {})
    row: dict[str, Any] = details | source
    seen = (name for name, answer in details.get("symptoms", {}).items() if answer == "yes")
    row["symptoms"] = " ".join(sorted(seen)) or None
    for disease, dose in details.get("vaccination", {}).items():
        row[f"{disease}_vaccinated"] = dose["status"]
        row[f"{disease}_vaccinated_on"] = dose.get("date")
    return row | {f"herd_{name}": count for name, count in details.get("herd", {}).items()}


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, float | int):
        return value
    return value.isoformat() if hasattr(value, "isoformat") else str(value) or None
