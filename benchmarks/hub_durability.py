"""Fifty phones send 2,000 reports while the hub is killed ten times. None may be lost or doubled.

python benchmarks/hub_durability.py
"""

import csv
import io
import random
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import urllib3
from PIL import Image
from support.measuring import record

sys.path.append(str(Path(__file__).parents[1] / "tests" / "browser"))
from running import RunningHub, Visitor, new_database, postgres, postgres_programs, sent_report

PHONES, REPORTS, KILLS = 50, 2000, 10
#: A tiny real model keeps the hub's own screening in the run, and out of its time.
MODEL = Path(__file__).parents[1] / "tests" / "stored" / "model-v1.onnx"


def jpeg(number: int) -> bytes:
    """A picture whose width tells which report it belongs to."""
    pixels = np.random.default_rng(number).integers(0, 256, (120, 120 + number % 200, 3), np.uint8)
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG")
    return file.getvalue()


def run(data: Path, *options: str) -> dict[str, object]:
    acknowledged: dict[int, dict[str, Any]] = {}
    retries: list[str] = []

    def deliver(phone: Visitor, path: str, **body: Any) -> None:
        """Until it is acknowledged, and never again: a lost one stays lost."""
        while True:
            try:
                status = phone.ask(path, "PUT", **body).status
            except urllib3.exceptions.HTTPError as error:
                retries.append("refused" if "NewConnection" in repr(error) else "cut in flight")
                time.sleep(0.5)
                continue
            if status != 200:
                raise SystemExit(f"{path} got {status}")
            return

    def work(phone: Visitor, first: int) -> None:
        for number in range(first, REPORTS, PHONES):
            place = {"latitude": number % 500 / 100, "longitude": 36}
            report = sent_report("lsd", farm=f"Farm {number % 500}", place=place, notes=str(number))
            path = f"api/v1/reports/{report['id']}"
            deliver(phone, path, json=report)
            deliver(phone, f"{path}/photos/{report['photos'][0]['id']}", body=jpeg(number))
            acknowledged[number] = report

    with RunningHub(data, "--model", MODEL, *options) as hub, ThreadPoolExecutor(PHONES) as pool:
        chief = hub.administrator()
        invitation = chief.invite()
        phones = [chief.new_phone(invitation) for _ in range(PHONES)]
        started = time.perf_counter()
        working = [pool.submit(work, phone, first) for first, phone in enumerate(phones)]
        for moment in sorted(random.Random(0).sample(range(REPORTS - 2 * PHONES), KILLS)):
            while len(acknowledged) < moment and not any(
                job.done() and job.exception() for job in working
            ):
                time.sleep(0.01)
            hub.kill()
            hub.start()
        for job in working:
            job.result()
        seconds = time.perf_counter() - started
        hub.kill()  # So that nothing is read from the memory of the process that wrote it.
        hub.start()

        rows = csv.DictReader(io.StringIO(chief.text("hub/export/download/?format=csv")))
        stored = Counter((row["report_id"], row["notes"]) for row in rows)
        receipts = [r for phone in phones for r in phone.ask("api/v1/receipts").json()["receipts"]]
        whole = 0
        for number, report in acknowledged.items():
            answer = chief.ask(f"hub/reports/{report['id']}/photos/{report['photos'][0]['id']}/")
            if answer.status == 200:
                whole += (
                    Image.open(io.BytesIO(answer.data)).convert("L").width == 120 + number % 200
                )
        world = "south=-90&north=90&west=-180&east=180&zoom=1"
        spots = chief.ask(f"hub/map/data/?{world}").json()["spots"]
    return {
        "acknowledged": len(acknowledged),
        "lost": sum((r["id"], r["notes"]) not in stored for r in acknowledged.values()),
        "doubled": stored.total() - len({notes for _, notes in stored}),
        "complete_receipts": sum(not receipt["missing_photos"] for receipt in receipts),
        "whole_photos": whole,
        "farms_on_the_map": sum(sum(spot["states"].values()) for spot in spots),
        "retries": dict(Counter(retries)),
        "seconds": round(seconds),
    }


def main() -> None:
    figures: dict[str, object] = {
        "phones": PHONES,
        "reports": REPORTS,
        "farms": 500,
        "kills": KILLS,
    }
    with tempfile.TemporaryDirectory() as scratch:
        figures["sqlite"] = run(Path(scratch, "sqlite"))
        if programs := postgres_programs():
            with postgres(programs, durable=True) as server:
                figures["postgresql"] = run(Path(scratch, "pg"), "--database", new_database(server))
    record("hub_durability", figures)


if __name__ == "__main__":
    main()
