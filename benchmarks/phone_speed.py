"""The phone app's speed and download, on Linux.

Usage: python benchmarks/phone_speed.py PHOTOS...
"""

import json
import os
import signal
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.request import Request, urlopen

from playwright.sync_api import sync_playwright
from screening import enlarge
from support.measuring import record

from herdlens.screening.class_names import built_in_label
from herdlens.screening.findings import DISEASES, Finding

sys.path.append(str(Path(__file__).parents[1] / "tests" / "browser"))
from driving import Phone, served

PHOTOS = 15
GROUPS = {"healthy": [Finding.NO_SIGNS], "diseased": DISEASES}
SLOWDOWN = 4
_RUN_SECONDS = 0.01

# From the file input's change event until the frame with the result and its photo is painted.
_START_CLOCK = """() => {
  window.elapsed = new Promise(resolve => addEventListener("change", ({ timeStamp }) => {
    const look = () => {
      const shown = document.querySelector(".layers img")?.naturalWidth;
      requestAnimationFrame(shown ? () => resolve(performance.now() - timeStamp) : look);
    };
    look();
  }, { capture: true, once: true }));
}"""
_FIXED_WORK = """() => {
  const started = performance.now();
  for (var step = 0, x = 1; step < 6e7; step++) x = (Math.imul(x, 31) + step) ^ (x >>> 7);
  self.kept = x;
  return performance.now() - started;
}"""


def download_mb(url: str) -> dict[str, float]:
    """What a phone stores on its first visit, as the server sends it."""
    listing = urlopen(f"{url}sw.js").readline().decode().partition(" = ")[2].rstrip(";\n")
    first = total = 0
    entries: list[dict[str, Any]] = [{"url": "sw.js", "deferred": False}, *json.loads(listing)]
    for entry in entries:
        size = len(urlopen(Request(url + entry["url"], headers={"Accept-Encoding": "gzip"})).read())
        total += size
        first += 0 if entry["deferred"] else size
    return {"before_first_answer": round(first / 1e6, 1), "in_all": round(total / 1e6, 1)}


def choose_photos(folders: list[Path], findings: Collection[Finding]) -> list[Path]:
    """Photos spread evenly among those whose class folders have one of these findings."""
    paths = [
        path
        for folder in folders
        for path in sorted(folder.rglob("*.jpg"))
        if (label := built_in_label(path.parent.name)) and label.finding in findings
    ]
    return paths[:: max(1, len(paths) // PHOTOS)][:PHOTOS]


def seconds_to_result(phone: Phone, groups: dict[str, list[Path]]) -> dict[str, object]:
    """The time that a user waits after choosing a photo, for each group of photos."""
    figures: dict[str, object] = {}
    for name, photos in groups.items():
        times = []
        for photo in photos:
            phone.go()
            phone.page.evaluate(_START_CLOCK)
            phone.choose(photo)
            times.append(phone.page.evaluate("() => window.elapsed") / 1000)
        median, slowest = round(statistics.median(times), 2), round(max(times), 2)
        figures[name] = {"photos": len(times), "median": median, "slowest": slowest}
    return figures


def worker_ms(phone: Phone) -> float:
    """How long a fixed loop takes in the worker that runs the model."""
    return float(
        statistics.median(phone.screening_worker().evaluate(_FIXED_WORK) for _ in range(3))
    )


@contextmanager
def slowed(phone: Phone) -> Iterator[None]:
    """Let the browser's processes run for one part in `SLOWDOWN` of the time."""
    assert phone.context.browser is not None
    found = phone.context.browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")
    finished = threading.Event()

    def tell_all(order: signal.Signals) -> None:
        for process in found["processInfo"]:
            with suppress(ProcessLookupError):
                os.kill(process["id"], order)

    def pulse() -> None:
        while not finished.is_set():
            started = time.perf_counter()
            time.sleep(_RUN_SECONDS)
            tell_all(signal.SIGSTOP)
            time.sleep((time.perf_counter() - started) * (SLOWDOWN - 1))
            tell_all(signal.SIGCONT)

    thread = threading.Thread(target=pulse)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()


def timings(phone: Phone, url: str, photos: dict[str, list[Path]]) -> dict[str, object]:
    """Every figure, from a cold start of the stored app."""
    started = time.perf_counter()
    phone.open(url)
    figures: dict[str, object] = {
        "cold_start_seconds": round(time.perf_counter() - started, 1),
        "threads": len(phone.page.workers),
        "seconds_to_result": seconds_to_result(phone, photos),
    }
    normal = worker_ms(phone)
    devtools = phone.context.new_cdp_session(phone.page)
    devtools.send("Emulation.setCPUThrottlingRate", {"rate": SLOWDOWN})
    figures["worker_slowdown_from_devtools"] = round(worker_ms(phone) / normal, 1)
    devtools.send("Emulation.setCPUThrottlingRate", {"rate": 1})
    with slowed(phone):
        figures["worker_slowdown_from_pausing"] = round(worker_ms(phone) / normal, 1)
        figures["seconds_to_result_slowed"] = seconds_to_result(phone, photos)

    phone.restart()
    phone.report_cores(1)
    phone.open(url)
    phone.decode_as_safari()
    figures["seconds_to_result_one_thread_decoded_whole"] = seconds_to_result(phone, photos)
    return figures


def main(folders: list[Path], scratch: Path) -> None:
    """Run everything."""
    large = {
        name: enlarge(choose_photos(folders, findings), scratch / name)
        for name, findings in GROUPS.items()
    }
    with served(scratch / "hub") as url, sync_playwright() as playwright:
        figures: dict[str, object] = {"download_mb": download_mb(url)}
        phone = Phone(playwright, scratch / "profile")
        phone.open(url)
        phone.wait_for_full_model()
        phone.restart()
        figures |= timings(phone, url, large)
        phone.close()
    record("phone_speed", figures)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main([Path(folder) for folder in sys.argv[1:]], Path(name))
