"""The phone app against the command. Usage: python benchmarks/phone_parity.py PHOTOS..."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from playwright.sync_api import sync_playwright
from screening import enlarge
from support.measuring import HERDLENS, record

from herdlens.screening.findings import DISEASES, Finding
from herdlens.screening.result import Screening

sys.path.append(str(Path(__file__).parents[1] / "tests" / "browser"))
from driving import Phone, served

LARGE_PHOTOS = 50


def from_command(paths: list[Path]) -> list[Screening]:
    """What `herdlens screen` says."""
    done = subprocess.run(
        [HERDLENS, "screen", "--format", "json", *paths], capture_output=True, check=True
    )
    by_path = {row["path"]: Screening.from_row(row) for row in json.loads(done.stdout)}
    return [by_path[str(path)] for path in paths]


def from_app(phone: Phone, paths: list[Path]) -> list[dict[str, Any]]:
    """What the app shows for each photo, with the probabilities that it stores."""
    shown = [(phone.check(path), phone.page.url.rpartition("/")[2]) for path in paths]
    photos = {check["id"]: check["photos"][0] for check in phone.stored("checks")}
    return [photos[check] | {"finding": finding} for finding, check in shown]


def compare(phone: Phone, paths: list[Path]) -> dict[str, object]:
    """How often, and how far, the two disagree."""
    pairs = list(zip(from_command(paths), from_app(phone, paths), strict=True))
    differing = [(a.finding, b["finding"]) for a, b in pairs if a.finding != b["finding"]]
    gaps = [
        abs(p - b["probabilities"][name])
        for a, b in pairs
        for name, p in a.probabilities.items()
        if p is not None
    ]
    return {
        "photos": len(pairs),
        "same_finding": len(pairs) - len(differing),
        "no_signs_against_a_disease": sum(
            Finding.NO_SIGNS in pair and not set(pair).isdisjoint(DISEASES) for pair in differing
        ),
        "differing_as_command_and_app": differing,
        "largest_probability_gap": round(max(gaps), 4),
    }


def main(folders: list[Path], scratch: Path) -> None:
    """Compare on every photo, and on enlargements of some spread evenly among them."""
    collections = {
        "/".join(folder.resolve().parts[-2:]): sorted(folder.rglob("*.jpg")) for folder in folders
    }
    paths = [path for collection in collections.values() for path in collection]
    large = enlarge(paths[:: max(1, len(paths) // LARGE_PHOTOS)][:LARGE_PHOTOS], scratch / "large")
    with served(scratch / "hub") as url, sync_playwright() as playwright:
        phone = Phone(playwright, scratch / "profile")
        phone.open(url)
        phone.wait_for_full_model()
        figures: dict[str, object] = {
            "as_they_are": {name: compare(phone, photos) for name, photos in collections.items()},
            "enlarged_to_12_mp": compare(phone, large),
        }
        phone.decode_as_safari()
        figures["enlarged_and_decoded_whole"] = compare(phone, large)
        phone.close()
    record("phone_parity", figures)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main([Path(folder) for folder in sys.argv[1:]], Path(name))
