"""How fast the hub's pages answer with 100,000 reports, and what files of that size cost.

python benchmarks/hub_scale.py [--data DIR] [--files]

A hub that is made in DIR is used again by the next run. --files times exports and imports instead.
"""

import argparse
import random
import statistics
import sys
import tempfile
import time
import uuid
from datetime import timedelta
from pathlib import Path

from measuring import HERDLENS, measure, record

from herdlens.hub.runtime import folder
from herdlens.hub.runtime.config import Config

sys.path.append(str(Path(__file__).parents[1] / "tests" / "browser"))
from running import PASSWORD, RunningHub, Visitor, sent_report

REPORTS, FARMS, TEAMS, DAYS = 100_000, 60_000, 20, 3 * 365
_STATES = {
    "unreviewed": 40,
    "suspected": 15,
    "vet-confirmed": 25,
    "lab-confirmed": 5,
    "rejected": 15,
}


def fill() -> None:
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
    teams = [Team.objects.create(name=f"District {number}") for number in range(TEAMS)]
    phones = [Phone.objects.create(team=teams[n % TEAMS], token_digest=str(n)) for n in range(500)]
    places = [(chance.uniform(-4.5, 4.5), chance.uniform(33, 42)) for _ in range(FARMS)]

    def report(number: int) -> Report:
        farm, at = chance.randrange(FARMS), now - timedelta(DAYS * (1 - number / REPORTS))
        phone = phones[farm % len(phones)]
        made = Report(
            id=uuid.uuid4(), origin="phone", phone=phone, team=phone.team, details=details
        )
        made.received_at, made.observed_on, made.farm_name = at, at.date(), f"Farm {farm}"
        if farm % 20:
            made.latitude, made.longitude = places[farm]
        raise_concern(made, [chance.choice(("lsd", "lsd", "fmd"))])
        (made.state,) = chance.choices(list(_STATES), list(_STATES.values()))
        made.waiting = made.state == "unreviewed"
        return made

    for start in range(0, REPORTS, 1000):
        reports = [report(number) for number in range(start, start + 1000)]
        with write_lock():
            farms.assign(reports)
            Report.objects.bulk_create(reports)
            Photo.objects.bulk_create(
                Photo(report=r, photo_id=r.id, sent=photo, digest=r.id.hex * 2) for r in reports
            )


def time_pages(data: Path) -> dict[str, object]:
    from herdlens.hub.cases import derivation
    from herdlens.hub.models import Case, Report
    from herdlens.hub.surveillance import clusters

    derivation.outdate_clusters()
    started = time.perf_counter()
    clusters.refresh()
    figures: dict[str, object] = {
        "cases": Case.objects.count(),
        "waiting": Report.objects.filter(waiting=True).count(),
        "clustering_seconds": round(time.perf_counter() - started, 1),
    }
    country = "south=-6&north=6&west=29&east=46&zoom=6&reach=50"
    others = "clusters export import teams teams/1 people models systems settings"
    pages = {
        "queue": "",
        "queue, last page": "?page=9999",
        "queue, filtered": "?disease=fmd&team=3",
        "all reports, filtered": "?state=confirmed&disease=lsd",
        "all reports, searched": "?state=all&text=farm+4242",
        "report": f"reports/{Report.objects.filter(waiting=True).values_list('id', flat=True)[0]}/",
        "map": "map/",
        "map data, every case in view": f"map/data/?{country}",
        "map data, a district": "map/data/?south=0&north=1&west=36&east=38&zoom=9&reach=50",
        "map pop-up": f"map/square/?{country}&row=128&column=308",
        "trends": "trends/",
        "trends, filtered": "trends/?team=3&state=confirmed",
        **{name: f"{name}/" for name in others.split()},
        "map data, while clustering": f"map/data/?{country}",
    }
    with RunningHub(data) as hub:
        chief = Visitor(hub.url)
        chief.post("hub/sign-in/", username="chief", password=PASSWORD)
        time.sleep(3)  # Until the background process has started.
        for name, path in pages.items():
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


def time_files(data: Path, scratch: Path) -> dict[str, object]:
    def hub(*arguments: str | Path, on: Path = data) -> object:
        return measure(HERDLENS, "hub", *arguments, "--data", on)

    table, backup = scratch / "reports.csv", scratch / "backup.zip"
    (scratch / "imported").mkdir()
    return {
        "export CSV": hub("export", "--output", table),
        "export GeoJSON": hub("export", "--output", scratch / "reports.geojson"),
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
        is_new = not config.folder.exists()
        folder.prepare(config)
        folder.open_hub(config)
        if is_new:
            fill()
        if options.files:
            record("hub_files", {"reports": REPORTS} | time_files(config.folder, Path(scratch)))
        else:
            record("hub_scale", {"reports": REPORTS} | time_pages(config.folder))


if __name__ == "__main__":
    main()
