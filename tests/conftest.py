import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings
from pictures import write_toy_model

import herdlens
from herdlens import cli

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="session")
def shared():
    folder = Path(os.environ.get("HERDLENS_PHOTOS", Path(__file__).parents[2] / "shared"))
    if not (folder / "cattle-photos").is_dir():
        pytest.skip("needs the real photos, which are not in the repository: set HERDLENS_PHOTOS")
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
