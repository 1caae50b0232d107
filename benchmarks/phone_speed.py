"""The phone app's speed and download, on Linux. Usage: python benchmarks/phone_speed.py PHOTOS"""

import json
import os
import signal
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.request import Request, urlopen

from playwright.sync_api import sync_playwright
from screening import enlarge
from support.measuring import record

sys.path.append(str(Path(__file__).parents[1] / "tests" / "browser"))
from driving import Phone, served

PHOTOS = 9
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


def download_bytes(url: str) -> int:
    """Everything that a phone stores on its first visit, as the server sends it."""
    listing = urlopen(f"{url}sw.js").readline().decode().partition(" = ")[2].rstrip(";\n")
    names = ["sw.js", *(entry["url"] for entry in json.loads(listing))]
    gzipped = (Request(url + name, headers={"Accept-Encoding": "gzip"}) for name in names)
    return sum(len(urlopen(request).read()) for request in gzipped)


def seconds_to_result(phone: Phone, photos: list[Path]) -> dict[str, float]:
    """The time that a user waits after choosing a photo."""
    times = []
    for photo in photos:
        phone.go()
        phone.page.evaluate(_START_CLOCK)
        phone.choose(photo)
        times.append(phone.page.evaluate("() => window.elapsed") / 1000)
    return {"median": round(statistics.median(times), 2), "slowest": round(max(times), 2)}


def worker_ms(phone: Phone) -> float:
    """How long a fixed loop takes in the worker that runs the model."""
    return float(statistics.median(phone.page.workers[-1].evaluate(_FIXED_WORK) for _ in range(3)))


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


def timings(phone: Phone, url: str, photos: list[Path]) -> dict[str, object]:
    """Every figure, from a cold start of the stored app."""
    started = time.perf_counter()
    phone.open(url)
    figures: dict[str, object] = {"cold_start_seconds": round(time.perf_counter() - started, 1)}
    figures["seconds_to_result"] = seconds_to_result(phone, photos)

    normal = worker_ms(phone)
    devtools = phone.context.new_cdp_session(phone.page)
    devtools.send("Emulation.setCPUThrottlingRate", {"rate": SLOWDOWN})
    figures["worker_slowdown_from_devtools"] = round(worker_ms(phone) / normal, 1)
    devtools.send("Emulation.setCPUThrottlingRate", {"rate": 1})
    with slowed(phone):
        figures["worker_slowdown_from_pausing"] = round(worker_ms(phone) / normal, 1)
        figures["seconds_to_result_slowed"] = seconds_to_result(phone, photos)

    phone.decode_as_safari()
    return figures | {"seconds_to_result_decoded_whole": seconds_to_result(phone, photos)}


def main(photos: Path, scratch: Path) -> None:
    """Run everything."""
    sources = sorted(photos.rglob("*.jpg"))
    large = enlarge(sources[:: len(sources) // PHOTOS][:PHOTOS], scratch / "large")
    with served(scratch / "hub") as url, sync_playwright() as playwright:
        figures: dict[str, object] = {"first_download_mb": round(download_bytes(url) / 1e6, 1)}
        phone = Phone(playwright, scratch / "profile")
        phone.open(url)
        phone.restart()
        figures |= timings(phone, url, large)
        phone.close()
    record("phone_speed", figures)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(sys.argv[1]), Path(name))
