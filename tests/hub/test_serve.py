"""`herdlens serve`."""

import gzip
import json
import socket
import subprocess
import sys
from http.client import HTTPConnection
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from driving import served

import herdlens
from herdlens.hub import addresses, server


@pytest.fixture(scope="module")
def hub(tmp_path_factory, toy_model):
    with served(tmp_path_factory.mktemp("hub"), "--model", str(toy_model)) as url:
        yield urlsplit(url)


def ask(hub, path, method="GET", **headers):
    connection = HTTPConnection(hub.netloc, timeout=60)
    connection.request(method, path, headers={k.replace("_", "-"): v for k, v in headers.items()})
    response = connection.getresponse()
    return SimpleNamespace(status=response.status, headers=response.headers, body=response.read())


@pytest.fixture
def announced(run, tmp_path, toy_model, monkeypatch):
    """What the command prints before it starts to serve."""
    monkeypatch.setattr(server, "run", lambda hub, listener: None)
    return lambda *more: run("serve", "--port", 0, "--data", tmp_path, "--model", toy_model, *more)


def test_routes(hub):
    assert hub.hostname == "127.0.0.1"
    assert json.loads(ask(hub, "/healthz").body) == {
        "status": "ok",
        "version": herdlens.__version__,
    }
    assert ask(hub, "/healthz", "POST").status == 405
    assert ask(hub, "/").headers["Location"] == ask(hub, "/app").headers["Location"] == "app/"
    assert b"<title>herdlens" in ask(hub, "/app/").body
    assert ask(hub, "/app/missing.js").status == ask(hub, "/api/v1/phones", "POST").status == 404


def test_files_are_compressed_and_only_unchanging_ones_are_cached(hub, toy):
    record = ask(hub, "/app/release.json", Accept_Encoding="gzip")
    release = json.loads(gzip.decompress(record.body))
    assert release["model"]["id"] == toy.model.id
    part = ask(hub, f"/app/{release['runtime_parts'][0]}", Accept_Encoding="gzip")
    assert part.headers["Content-Encoding"] == "gzip"
    assert "immutable" in part.headers["Cache-Control"]
    for path in ("/app/", "/app/sw.js", "/app/release.json"):
        headers = ask(hub, path).headers
        assert "max-age=0" in headers["Cache-Control"]
        assert "default-src 'self'" in headers["Content-Security-Policy"]


def test_a_qr_code_is_shown_only_when_phones_can_reach_the_hub(announced):
    private = announced()
    assert "Phones cannot reach it" in private.words
    assert "█" not in private.out
    public = announced("--public-url", "https://hub.example.org/north/")
    assert "On a phone: https://hub.example.org/north/app/" in public.words
    assert "█" in public.out
    assert "not a web address" in announced("--public-url", "hub.example.org").words


def test_the_address_for_phones_is_on_the_wifi(monkeypatch):
    own = ("127.0.0.1", "172.17.0.1", "169.254.3.3", "192.168.1.20")
    card = SimpleNamespace(ips=[SimpleNamespace(ip=ip, is_IPv4=True) for ip in own])
    monkeypatch.setattr(addresses.ifaddr, "get_adapters", lambda: [card])
    wifi, bridge = "http://192.168.1.20:80/app/", "http://172.17.0.1:80/app/"
    assert addresses.network_urls("0.0.0.0", 80) == [wifi, bridge]
    assert addresses.network_urls("192.168.1.20", 80) == [wifi]
    assert addresses.network_urls("::1", 80) == []
    assert addresses.local_url("::", 80) == "http://[::1]:80/app/"


def test_a_port_in_use_is_explained_before_anything_is_written(run, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = run("serve", "--port", taken.getsockname()[1], "--data", tmp_path)
    assert done.code == 2
    assert "already in use. Choose another --port" in done.words
    assert not any(tmp_path.iterdir())


def test_without_the_extra_it_gives_the_install_command(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "segno", None)
    assert 'pip install ".[hub]"' in run("serve").words


def test_other_commands_do_not_load_the_hub():
    script = "import sys, herdlens.cli; print({'django', 'herdlens.hub'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
