import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings
from pictures import toy_cascade, write_toy_model

import herdlens
from herdlens import cli

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")

REAL_DATA = (
    "cattle-photos",
    "farm-photos",
    "messy-photos",
    "messy-photos-groups.csv",
    "outbreaks",
    "photo-formats",
)


@pytest.fixture(autouse=True)
def _own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="session")
def shared():
    folder = Path(os.environ.get("HERDLENS_PHOTOS", Path(__file__).parents[2] / "shared"))
    if missing := [name for name in REAL_DATA if not (folder / name).exists()]:
        # Under CI, an incomplete folder must not pass for a machine that has none.
        expected = os.environ.get("CI") and (folder.exists() or "HERDLENS_PHOTOS" in os.environ)
        (pytest.fail if expected else pytest.skip)(
            f"needs real photos, which are not in the repository. {folder} lacks "
            f"{', '.join(missing)}: set HERDLENS_PHOTOS"
        )
    return folder


@pytest.fixture(scope="session")
def built_in():
    return herdlens.Screener()


@pytest.fixture(scope="session")
def toy_model(tmp_path_factory):
    return write_toy_model(tmp_path_factory.mktemp("models") / "toy.onnx")


@pytest.fixture(scope="session")
def lsd_only_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "lsd-only.onnx"
    return write_toy_model(path, ("lsd-skin", "healthy-skin"))


@pytest.fixture(scope="session")
def cascade_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "cascade.onnx"
    return write_toy_model(path, cascade=toy_cascade())


@pytest.fixture(scope="session")
def toy(toy_model):
    return herdlens.Screener(toy_model)


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def words(self):
        """Everything printed, with the line wrapping undone."""
        return " ".join(f"{self.out} {self.err}".split())


@pytest.fixture
def run(capsys, monkeypatch):
    """Call the command line in this process."""

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["herdlens", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return Outcome(stop.value.code, *capsys.readouterr())

    return call
