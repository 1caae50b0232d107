import pytest
from pictures import class_folders

from herdlens.dataset.collection import read_collection
from herdlens.training.config import settings
from herdlens.training.engine.context import Context
from herdlens.training.job import Job, train


@pytest.fixture(scope="session")
def _shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(autouse=True)
def _own_cache(_shared_cache, monkeypatch):
    """One cache for these tests, so that the same photos are searched for copies once."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(_shared_cache))


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    counts = {
        f"{split}/{name}": count
        for split, count in (("train", 8), ("val", 3), ("test", 2))
        for name in ("lsd-skin", "fmd-mouth", "healthy-skin")
    }
    return class_folders(tmp_path_factory.mktemp("photos"), counts)


@pytest.fixture(scope="session")
def trained(photos, tmp_path_factory, _shared_cache):
    """Make a run from some settings, and return its folder."""

    def make(**values):
        job = Job(recipe=settings.resolve([("", values)]), folder=tmp_path_factory.mktemp("run"))
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("XDG_CACHE_HOME", str(_shared_cache))
            train(read_collection(photos).photos, job, Context())
        return job.folder

    return make


@pytest.fixture(scope="session")
def debug_run(trained):
    return trained(recipe="debug", epochs=4)
