"""Reports as CSV and GeoJSON, a row at a time."""

import json
from collections.abc import Callable, Iterator
from typing import IO, Any, BinaryIO, cast

from django.db.models import QuerySet
from typing_extensions import TypedDict  # Pydantic needs this one before Python 3.12.

from herdlens.files.tables import write_csv
from herdlens.hub.models import Report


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


COLUMNS = tuple(Row.__annotations__)
_STORED = {
    **{name: name for name in COLUMNS if name in {f.name for f in Report._meta.fields}},
    "report_id": "id",
    "farm": "farm_name",
    "farm_id": "farm_id",
    "team": "team__name",
}


def rows(reports: QuerySet[Report]) -> Iterator[Row]:
    stored = reports.order_by("-received_at", "id").values_list("details", *_STORED.values())
    for details, *values in stored.iterator():
        row = _from_details(details) | dict(zip(_STORED, map(_plain, values), strict=True))
        yield cast(Row, {name: row.get(name) for name in COLUMNS})


def write_table(reports: QuerySet[Report], file: IO[bytes]) -> None:
    write_csv(rows(reports), COLUMNS, cast(BinaryIO, file))


def write_geojson(reports: QuerySet[Report], file: IO[bytes]) -> None:
    """A report with no place is a feature with no geometry."""
    file.write(b'{"type": "FeatureCollection", "features": [')
    for position, row in enumerate(rows(reports)):
        properties: dict[str, Any] = dict(row)
        place = [properties.pop("longitude"), properties.pop("latitude")]
        geometry = None if None in place else {"type": "Point", "coordinates": place}
        feature = {"type": "Feature", "geometry": geometry, "properties": properties}
        text = json.dumps(feature, ensure_ascii=False)
        file.write(f"{',' * bool(position)}\n{text}".encode())
    file.write(b"\n]}\n")


WRITERS: dict[str, Callable[[QuerySet[Report], IO[bytes]], None]] = {
    "csv": write_table,
    "geojson": write_geojson,
}


def _from_details(details: dict[str, Any]) -> dict[str, Any]:
    source = details.get("source", {})
    row: dict[str, Any] = details | source | {"admin1": source.get("region")}
    seen = (name for name, answer in details.get("symptoms", {}).items() if answer == "yes")
    row["symptoms"] = " ".join(sorted(seen)) or None
    for disease, dose in details.get("vaccination", {}).items():
        row[f"{disease}_vaccinated"] = dose["status"]
        row[f"{disease}_vaccinated_on"] = dose.get("date")
    return row | {f"herd_{name}": count for name, count in details.get("herd", {}).items()}


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, float):
        return value
    return value.isoformat() if hasattr(value, "isoformat") else str(value) or None
