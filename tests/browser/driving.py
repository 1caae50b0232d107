"""Driving the phone app in Chromium, for the browser tests and the benchmarks."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from playwright.sync_api import Locator, Page, Playwright, Worker, expect
from running import RunningHub

#: Long enough for a machine that is busy with other work.
PATIENCE_MS = 90_000
expect.set_options(timeout=PATIENCE_MS)

_READ_STORE = """name => new Promise((resolve, reject) => {
  const opening = indexedDB.open("herdlens");
  opening.onerror = reject;
  opening.onsuccess = () => {
    const reading = opening.result.transaction(name).objectStore(name).getAll();
    const plain = item => (item instanceof ArrayBuffer ? item.byteLength : item);
    reading.onsuccess = () => resolve(reading.result.map(plain));
    opening.result.close();
  };
})"""


def chromium() -> str:
    """The browser in HERDLENS_CHROMIUM, or the one on PATH."""
    names = (os.environ.get("HERDLENS_CHROMIUM"), "chromium", "chromium-browser", "google-chrome")
    for name in names:
        if name and (path := shutil.which(name)):
            return path
    raise RuntimeError("Chromium was not found: install it, or set HERDLENS_CHROMIUM")


@contextmanager
def served(data: Path, *options: str) -> Iterator[str]:
    """Run `herdlens serve` on a free port, and give the app's address."""
    with RunningHub(data, *options) as hub:
        yield f"{hub.url}app/"


class Phone:
    """A browser of a phone's size, whose profile lasts through restarts."""

    page: Page

    def __init__(self, playwright: Playwright, profile: Path) -> None:
        self._launch = playwright.chromium.launch_persistent_context
        self._profile = profile
        #: The address of every request, and every error that a page did not handle.
        self.requests: list[str] = []
        self.errors: list[str] = []
        self._start()

    def _start(self, **options: Any) -> None:
        self.context = self._launch(
            self._profile,
            executable_path=chromium(),
            chromium_sandbox=hasattr(os, "geteuid") and os.geteuid() != 0,
            locale="en-GB",
            is_mobile=True,
            has_touch=True,
            viewport={"width": 360, "height": 740},
            **options,
        )
        self.context.set_default_timeout(PATIENCE_MS)
        self.context.on("request", lambda request: self.requests.append(request.url))
        self.context.on("weberror", lambda error: self.errors.append(str(error.error)))
        self.page = self.context.pages[0]

    def restart(self, **options: Any) -> None:
        """Close the whole browser, and start it again."""
        self.close()
        self._start(**options)

    def close(self) -> None:
        self.context.close()

    def open(self, url: str) -> None:
        """Load the home screen, and wait until the model has passed its self-test."""
        self.page.goto(url)
        self.wait_until_ready()

    def wait_until_ready(self) -> None:
        settled = self.page.locator("[data-engine=ready], [data-engine=stopped]")
        settled.wait_for()
        assert settled.get_attribute("data-engine") == "ready", settled.inner_text()

    def wait_for_full_model(self) -> None:
        """On the home screen, wait until a cascade's expert is running too."""
        self.page.locator("[data-full-model=true]").wait_for()

    def screening_worker(self) -> Worker:
        """The worker that decodes and runs the model. Any later ones are its threads."""
        return self.page.workers[0]

    def control(self, name: str) -> Locator:
        """The button or link whose text starts with `name`."""
        controls = self.page.locator("a:visible, button:visible, summary:visible")
        return controls.filter(has_text=re.compile(f"^{name}"))

    def tap(self, name: str) -> None:
        self.control(name).first.click()

    def go(self, screen: str = "") -> None:
        """Tap one of the tabs."""
        self.page.locator(f"nav a[href='#/{screen}']").click()
        expect(self.page.locator("nav a[aria-current]")).to_have_attribute("href", f"#/{screen}")
        if not screen:
            self.page.locator("[data-engine]").wait_for()

    def choose(self, photo: Path | bytes, *, camera: bool = False) -> None:
        """Hand over a file, as the camera or the gallery would."""
        button = self.page.locator("input[capture]" if camera else "[type=file]:not([capture])")
        if isinstance(photo, Path):
            button.set_input_files(photo)
        else:
            button.set_input_files({"name": "a.jpg", "mimeType": "image/jpeg", "buffer": photo})

    def outcome(self) -> str | None:
        """The result on the screen, once there is one."""
        return self.page.locator("[data-outcome]").get_attribute("data-outcome")

    def check(self, photo: Path | bytes, *, camera: bool = False) -> str | None:
        """A quick check, from the home screen to its result."""
        self.go()
        self.choose(photo, camera=camera)
        return self.outcome()

    def decode_as_safari(self) -> None:
        """Take away the worker's means of decoding a JPEG at a reduced scale."""
        self.screening_worker().evaluate("delete self.ImageDecoder")

    def report_cores(self, count: int) -> None:
        """Make the pages that are loaded next believe that the phone has so many cores."""
        self.context.add_init_script(
            f"Object.defineProperty(navigator, 'hardwareConcurrency', {{ value: {count} }})"
        )

    def stored(self, store: str) -> list[Any]:
        """What IndexedDB holds. Photos are given by their length."""
        return list(self.page.evaluate(_READ_STORE, store))
