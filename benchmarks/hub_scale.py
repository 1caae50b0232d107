"""How fast the hub's pages answer with 100,000 reports, and what files of that size cost.

python benchmarks/hub_scale.py [--data DIR] [--files]

Pages are timed on SQLite, and on PostgreSQL if it is installed. A SQLite hub that is made in DIR is
used again by the next run. --files times exports and imports instead, on SQLite.
"""

import argparse
import random
import statistics
import sys
import tempfile
import time
import uuid
from concurrent.futures import ProcessPoolExecutor
from datetime import timedelta
from multiprocessing import get_context
from pathlib import Path

from support.measuring import HERDLENS, measure, record

from herdlens.hub.runtime import folder
from herdlens.hub.runtime.config import Config

sys.path.append(str(Path(__file__).parents[1] / "tests" / "browser"))
from running import (
    PASSWORD,
    RunningHub,
    Visitor,
    new_database,
    postgres,
    postgres_programs,
    sent_report,
)

REPORTS, FARMS, TEAMS, DAYS = 100_000, 60_000, 20, 3 * 365
_STATES = {
    "unreviewed": 40,
    "suspected": 15,
    "vet-confirmed": 25,
    "lab-confirmed": 5,
    "rejected": 15,
}


def fill(count: int = REPORTS) -> None:
    """Reports from a country of 1,000 km square, each with a photo's record but no file."""
    from django.utils import timezone

    from herdlens.hub.models import Phone, Photo, Report, Team, User, write_lock
    from herdlens.hub.reports import farms
    from herdlens.hub.reports.urgency import raise_concern

    chief = User(username="chief", role="administrator")
    chief.set_password(PASSWORD)
    chief.save()
    chance, now, details = random.Random(0), timezone.now(), sent_report("lsd")
    (photo,) = details.pop("photos")
    teams = [
        Team.objects.create(name=f"Team {n}", country=f"Country {n % 2}", admin1=f"District {n}")
        for n in range(TEAMS)
    ]
    phones = [Phone.objects.create(team=teams[n % TEAMS], token_digest=str(n)) for n in range(500)]
    places = [(chance.uniform(-4.5, 4.5), chance.uniform(33, 42)) for _ in range(FARMS)]

    def report(number: int) -> Report:
        farm, at = chance.randrange(FARMS), now - timedelta(DAYS * (1 - number / count))
        phone = phones[farm % len(phones)]
        made = Report(
            id=uuid.uuid4(), origin="phone", phone=phone, team=phone.team, details=details
        )
        made.received_at, made.observed_on, made.farm_name = at, at.date(), f"Farm {farm}"
        made.callback_digits = str(254_700_000_000 + farm)
        if farm % 21:
            made.latitude, made.longitude = places[farm]
        raise_concern(made, [chance.choice(("lsd", "lsd", "fmd"))])
        (made.state,) = chance.choices(list(_STATES), list(_STATES.values()))
        made.waiting = made.state == "unreviewed"
        return made

    for start in range(0, count, 1000):
        reports = [report(number) for number in range(start, start + 1000)]
        for lead, merged in zip(reports[:10], reports[10:20], strict=True):
            merged.merged_into = lead
        with write_lock():
            farms.assign(reports)
            Report.objects.bulk_create(reports)
            Photo.objects.bulk_create(
                Photo(report=r, photo_id=r.id, sent=photo, digest=r.id.hex * 2) for r in reports
            )


def follow_up() -> None:
    """Visit every tenth reviewed case, sample half of those, and close those that are old."""
    from django.utils import timezone

    from herdlens.hub.models import Case, Sample, User, Visit, write_lock

    chief, today = User.objects.get(), timezone.localdate()
    reviewed = Case.objects.exclude(state="unreviewed").order_by("id")
    followed = list(reviewed.values_list("id", "last_on"))[::10]
    with write_lock():
        Visit.objects.bulk_create(
            Visit(case_id=case, visited_on=day or today, by=chief, examined=14, sick=3, dead=1)
            for case, day in followed
        )
        Sample.objects.bulk_create(
            Sample(case_id=case, code=f"LAB-{case}", disease="lsd", taken_on=day or today, by=chief)
            for case, day in followed[::2]
        )
        recent = [case for case, _ in followed[-500:]]
        Case.objects.filter(id__in=recent).update(assignee=chief, due_on=today)
        Case.objects.filter(id__in=[case for case, _ in followed[:2000]]).update(
            closed_on=today - timedelta(3), due_on=None
        )


def addresses() -> dict[str, str]:
    """Every list, and each other page that grows with the hub."""
    from herdlens.hub.models import Case, Report

    case = Case.objects.filter(disease="lsd", state="vet-confirmed", latitude__range=(-1, 1))[0]
    country = "south=-6&north=6&west=29&east=46&zoom=6&reach=50"
    area = "country=Country+1&admin1=District+3"
    others = "clusters export import teams teams/1 people models systems settings"
    return {
        "today": "today/",
        "today, one area": f"today/?{area}",
        "queue": "",
        "queue, last page": "?page=9999",
        "queue, filtered": f"?disease=fmd&{area}",
        "all reports, filtered": "?state=confirmed&disease=lsd",
        "all reports, searched": "?state=all&text=farm+4242",
        "all reports, by phone number": "?state=all&text=0700004242",
        "report": f"reports/{Report.objects.filter(waiting=True).values_list('id', flat=True)[0]}/",
        "cases": "cases/",
        "cases, last page": "cases/?page=9999",
        "cases, filtered": f"cases/?status=active&state=confirmed&{area}",
        "cases, with a sample awaited": "cases/?status=awaited",
        "cases, by sample id": "cases/?text=lab-42",
        "cases, by phone number": "cases/?text=0700004242",
        "case": f"cases/{case.id}/",
        "farms in a zone": f"cases/{case.id}/zones/",
        "farms": "farms/",
        "farms, last page": "farms/?page=9999",
        "farms, searched": "farms/?text=farm+4242",
        "farm": f"farms/{case.farm_id}/",
        "map": "map/",
        "map data, every case in view": f"map/data/?{country}",
        "map data, a district": "map/data/?south=0&north=1&west=36&east=38&zoom=9&reach=50",
        "map pop-up": f"map/square/?{country}&row=128&column=308",
        "trends": "trends/",
        "trends, filtered": "trends/?team=3&state=confirmed",
        "situation report": "sitrep/?period=week",
        "situation report, one area": f"sitrep/?period=week&{area}",
        "accuracy": "accuracy/",
        "accuracy, by laboratory results": "accuracy/?reference=laboratory",
        "accuracy, one area": f"accuracy/?{area}",
        **{name: f"{name}/" for name in others.split()},
        "map data, while clustering": f"map/data/?{country}",
    }


def open_filled(config: Config, count: int = REPORTS) -> None:
    from django.db import connection

    is_new = not config.folder.exists()
    folder.prepare(config)
    folder.open_hub(config)
    if is_new:
        fill(count)
        follow_up()
    if config.database_url:  # Autovacuum would have done this, had the reports come over years.
        with connection.cursor() as cursor:
            cursor.execute("VACUUM ANALYZE")


def time_pages(config: Config) -> dict[str, object]:
    open_filled(config)
    from herdlens.hub.cases import derivation
    from herdlens.hub.models import Case, Farm, Report
    from herdlens.hub.surveillance import clusters

    derivation.outdate_clusters()
    started = time.perf_counter()
    clusters.refresh()
    figures: dict[str, object] = {
        "case_count": Case.objects.count(),
        "farm_count": Farm.objects.count(),
        "waiting": Report.objects.filter(waiting=True).count(),
        "clustering_seconds": round(time.perf_counter() - started, 1),
    }
    database = ["--database", config.database_url] if config.database_url else []
    with RunningHub(config.folder, *database) as hub:
        chief = Visitor(hub.url)
        chief.post("hub/sign-in/", username="chief", password=PASSWORD)
        time.sleep(3)  # Until the background process has started.
        for name, path in addresses().items():
            if name.endswith("while clustering"):
                derivation.outdate_clusters()
                time.sleep(1)
            chief.text(f"hub/{path}")
            times = []
            for _ in range(9):
                started = time.perf_counter()
                chief.text(f"hub/{path}")
                times.append(1000 * (time.perf_counter() - started))
            figures[name] = {
                "median_ms": round(statistics.median(times)),
                "slowest_ms": round(max(times)),
            }
    return figures


def in_own_process(config: Config) -> dict[str, object]:
    """Django can be set up only once in a process."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(time_pages, config).result()


def time_files(data: Path, scratch: Path) -> dict[str, object]:
    def hub(*arguments: str | Path, on: Path = data) -> object:
        return measure(HERDLENS, "hub", *arguments, "--data", on)

    table, backup = scratch / "reports.csv", scratch / "backup.zip"
    (scratch / "imported").mkdir()
    return {
        "export CSV": hub("export", "--output", table),
        "export GeoJSON": hub("export", "--output", scratch / "reports.geojson"),
        "export cases": hub("export", "--cases", "--output", scratch / "cases.csv"),
        "situation report": hub("sitrep", "--week", "--output", scratch / "sitrep.xlsx"),
        "import CSV": hub("import", table, on=scratch / "imported"),
        "import GeoJSON, all known": hub("import", scratch / "reports.geojson"),
        "backup": hub("backup", "--output", backup),
        "restore": hub("restore", backup, on=scratch / "restored"),
    }


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--data", type=Path)
    parser.add_argument("--files", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        config = Config(folder=options.data or Path(scratch, "hub"))
        figures: dict[str, object] = {"reports": REPORTS}
        if options.files:
            open_filled(config)
            record("hub_files", figures | time_files(config.folder, Path(scratch)))
            return
        figures["sqlite"] = in_own_process(config)
        if programs := postgres_programs():
            with postgres(programs) as server:
                config = Config(folder=Path(scratch, "pg"), database_url=new_database(server))
                figures["postgresql"] = in_own_process(config)
        record("hub_scale", figures)


if __name__ == "__main__":
    main()
