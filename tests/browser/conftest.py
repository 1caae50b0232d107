import threading
from urllib.parse import urlsplit

import onnx
import pytest
from driving import Phone
from mock_hub import Site
from playwright.sync_api import sync_playwright

from herdlens.hub.phone_app.static_site import write_app
from herdlens.screening.model import Model


@pytest.fixture(scope="module")
def playwright():
    with sync_playwright() as driver:
        yield driver


@pytest.fixture(scope="session")
def app_with(tmp_path_factory):
    """The folder of the app, written once for each model file."""
    folders = {}

    def folder(model):
        if model not in folders:
            folders[model] = tmp_path_factory.mktemp("app")
            write_app(folders[model], Model(model))
        return folders[model]

    return folder


@pytest.fixture(scope="session")
def partless_model(toy_model, tmp_path_factory):
    """The toy, with no idea which part a clear photo shows, so that one picture suits any step."""
    model = onnx.load(toy_model)
    record = model.metadata_props[0]
    record.value = record.value.replace(
        '"finding": "no-signs", "body_part": "skin"', '"finding": "no-signs", "body_part": null'
    )
    path = tmp_path_factory.mktemp("models") / "partless.onnx"
    onnx.save(model, path)
    return path


@pytest.fixture
def site(app_with, toy_model):
    """The app with the toy model, on a host that has no hub until a test gives it one."""
    with Site(app_with(toy_model)) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def new_phone(playwright, tmp_path):
    """A phone that has not opened the app. It must meet no error, and talk to only one origin."""
    phone = Phone(playwright, tmp_path / "profile")
    yield phone
    phone.close()
    assert phone.errors == []
    assert len({urlsplit(url.removeprefix("blob:")).netloc for url in phone.requests} - {""}) <= 1


@pytest.fixture
def phone(new_phone, site):
    new_phone.open(site.url)
    return new_phone
