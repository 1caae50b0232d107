"""`herdlens serve` and `herdlens hub`, as real processes."""

import asyncio
import gzip
import json
import socket
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from types import SimpleNamespace

import pytest
import uvicorn
from acting import jpeg
from running import PASSWORD, RunningHub, Visitor, command, sent_report

import herdlens
from herdlens.hub import limits
from herdlens.hub.models import Entry, Photo, Report
from herdlens.hub.runtime import addresses, server


@pytest.fixture(scope="module")
def served(tmp_path_factory, toy_model):
    with RunningHub(tmp_path_factory.getbasetemp() / "served", "--model", toy_model) as running:
        yield running


def ask(served, path, method="GET", **headers):
    connection = HTTPConnection("127.0.0.1", served.port, timeout=60)
    connection.request(method, path, headers={k.replace("_", "-"): v for k, v in headers.items()})
    response = connection.getresponse()
    return SimpleNamespace(status=response.status, headers=response.headers, body=response.read())


def until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_routes(served):
    assert served.url.startswith("http://127.0.0.1:")
    assert "Phones cannot reach it" in served.said
    assert "█" not in served.said
    health = json.loads(ask(served, "/healthz").body)
    assert health == {"status": "ok", "version": herdlens.__version__}
    assert ask(served, "/healthz", "POST").status == 405
    assert ask(served, "/").headers["Location"] == ask(served, "/app").headers["Location"] == "app/"
    assert b"<title>herdlens" in ask(served, "/app/", Host="any.test").body
    for missing in ("/app/missing.js", "/app/../secret", "/photos/", "/assets/../hub.sqlite3"):
        assert ask(served, missing).status == 404
    assert b"--public-url" in ask(served, "/hub/sign-in/", Host="any.test").body


@pytest.fixture(scope="module")
def chief(served):
    return served.administrator()


def test_an_upload_is_refused_on_its_headers(served, chief):
    """No body is ever sent, so a server that waited for one would not answer."""
    phone = chief.new_phone(chief.invite()).headers["Authorization"]
    photo = f"/api/v1/reports/{uuid.uuid4()}/photos/{uuid.uuid4()}"
    for method, path, token, status in (
        ("POST", "/hub/import/", "", 302),
        ("POST", "/hub/models/", phone, 302),
        ("POST", "/api/v1/screen", phone, 401),
        ("PUT", photo, "Bearer wrong", 401),
        ("POST", "/api/v1/phones", "", 413),
        ("POST", "/elsewhere/hub/import/", "", 413),
    ):
        answer = ask(served, path, method, Content_Length="9000000", Authorization=token)
        assert answer.status == status, path
    assert ask(served, "/api/v1/screen", "POST", Transfer_Encoding="chunked").status == 401
    assert ask(served, photo, "PUT", Content_Length="10000001", Authorization=phone).status == 413


def test_a_sender_who_does_not_wait_still_reads_the_refusal(served):
    stranger = Visitor(served.url)
    assert stranger.ask("api/v1/screen", "POST", body=bytes(25_000_000)).status == 401
    assert stranger.ask("api/v1/phones", "POST", body=iter([bytes(50_000)] * 40)).status == 413
    assert stranger.ask("healthz").status == 200


def test_long_and_chunked_bodies_arrive_whole(chief):
    rows = "".join(f"1,{number},{'x' * 2000}\n" for number in range(60))
    file = ("long.csv", f"lat,lon,notes\n{rows}".encode())
    assert chief.post("hub/import/", file=file, disease="lsd", state="suspected").status == 200
    assert chief.text("hub/export/download/?format=csv").count(",suspected,") == 60
    joining = iter([b'{"invitation":', f'"{chief.invite("South")}"}}'.encode()])
    assert chief.ask("api/v1/phones", "POST", body=joining).json()["team"] == "South"


def test_stalled_phones_hold_up_nobody(served):
    part = json.loads(ask(served, "/app/release.json").body)["runtime_parts"][0]
    with ExitStack() as stalled:
        for request in 10 * [
            "POST /api/v1/phones HTTP/1.1\r\nHost: hub\r\nContent-Length: 100\r\n\r\n{",
            f"GET /app/{part} HTTP/1.1\r\nHost: hub\r\n\r\n" * 3,
        ]:
            connection = stalled.enter_context(socket.create_connection(("127.0.0.1", served.port)))
            connection.sendall(request.encode())
        assert ask(served, "/healthz").status == 200


@pytest.mark.parametrize(
    ("sent", "answers"), [(b"", 0), (b"GET / HT", 0), (b"GET / HTTP/1.1\r\nHost: hub\r\n\r\nGE", 1)]
)
def test_a_connection_whose_headers_never_come_is_closed(monkeypatch, sent, answers):
    async def slower_than_the_timeout(scope, receive, send):
        await asyncio.sleep(2 * limits.STALL_SECONDS)
        await send({"type": "http.response.start", "status": 204})
        await send({"type": "http.response.body"})

    async def read_until_closed():
        config = uvicorn.Config(slower_than_the_timeout, ws="none", log_config=None)
        config.timeout_keep_alive = 3600
        protocol = server.HeaderTimeoutProtocol(config, uvicorn.Server(config).server_state, {})
        ours, theirs = socket.socketpair()
        ours.sendall(sent)
        await asyncio.get_running_loop().connect_accepted_socket(lambda: protocol, theirs)
        reader, writer = await asyncio.open_connection(sock=ours)
        with closing(writer):
            return await asyncio.wait_for(reader.read(), 60)

    monkeypatch.setattr(limits, "STALL_SECONDS", 0.1)
    assert asyncio.run(read_until_closed()).count(b"204 No Content") == answers


def test_the_folder_is_private_and_takes_one_server(served, tmp_path_factory):
    data = tmp_path_factory.getbasetemp() / "served"
    for path in (data, data / "secret", data / "hub.sqlite3", data / "photos"):
        assert path.stat().st_mode & 0o077 == 0
    before = (data / "app" / "release.json").read_bytes()
    assert "already running" in command("serve", "--port", 0, "--data", data).stderr
    assert (data / "app" / "release.json").read_bytes() == before


def test_forwarded_headers_count_only_behind_a_proxy(served, tmp_path, toy_model):
    def last_of_six_guesses(visitor):
        for number in range(6):
            visitor.headers["X-Forwarded-For"] = f"192.0.2.{number}"
            answer = visitor.post("hub/sign-in/", username="nobody", password="guess")
        return answer.status

    assert last_of_six_guesses(Visitor(served.url)) == 429
    public = "https://hub.example.org/north/"
    with RunningHub(tmp_path, "--model", toy_model, "--public-url", public) as behind:
        assert f"On a phone: {public}app/" in behind.said
        assert "█" in behind.said
        assert f"{public}hub/set-up/" in behind.said
        headers = {"Host": "hub.example.org", "Origin": "https://hub.example.org"}
        visitor = Visitor(behind.url, **headers, **{"X-Forwarded-Proto": "https"})
        assert last_of_six_guesses(visitor) == 200
        fields = {"username": "chief", "password1": PASSWORD, "password2": PASSWORD}
        assert visitor.post(behind.setup_path, **fields).headers["Location"] == "/north/hub/teams/"
        session = visitor.cookies["herdlens_session"]
        assert (session["secure"], session["httponly"], session["path"]) == (
            True,
            True,
            "/north/hub/",
        )
        assert 'href="/north/assets/style.css"' in visitor.text("hub/")
        assert visitor.text("north/assets/style.css") == visitor.text("assets/style.css")


def test_a_killed_hub_finishes_its_work_when_it_starts_again(hub):
    hub.phone.send("no-signs", photos=[jpeg("fmd-mouth")])
    with RunningHub(hub.config.folder, *hub.options[2:], "--model", hub.config.model) as running:
        phone = Visitor(running.url, Authorization=f"Bearer {hub.phone.token}")
        report = sent_report("no-signs")
        address = f"api/v1/reports/{report['id']}"
        assert phone.ask(address, "PUT", json=report).status == 200
        photo = f"{address}/photos/{report['photos'][0]['id']}"
        assert phone.ask(photo, "PUT", body=jpeg()).status == 200
        running.kill()
        draft = next(hub.config.folder.glob("photos/*")) / ".half-written.jpg.part"
        draft.touch()
        running.start()  # On the same port, so no worker has outlived it.
        assert not draft.exists()
        until(lambda: not Photo.objects.filter(to_screen=True).exists())
    assert sorted(Report.objects.values_list("concern", flat=True)) == ["fmd", "lsd"]
    assert Entry.objects.count() == 2


def test_wrong_options_are_explained(run, tmp_path):
    (tmp_path / "notes.zip").write_text("Notes")
    serve = ("serve", "--port", 0)
    for arguments, cause in (
        ((*serve, "--public-url", "hub.example.org"), "not a web address"),
        ((*serve, "--workers", 2), "need PostgreSQL"),
        ((*serve, "--database", "mysql://a:hidden@b/c"), "must be like postgresql://"),
        (("hub", "backup", "--output", tmp_path / "b.zip"), "there is no hub in"),
        (("hub", "import", tmp_path / "notes.zip"), "there is no hub in"),
        (("hub", "restore", tmp_path / "notes.zip"), "not a hub's backup"),
    ):
        done = run(*arguments, "--data", tmp_path / "hub")
        assert (done.code, cause in done.words, "hidden" in done.words) == (2, True, False)
    assert not (tmp_path / "hub").exists()


def test_files_are_compressed_and_only_unchanging_ones_are_cached(served, toy):
    record = ask(served, "/app/release.json", Accept_Encoding="gzip")
    release = json.loads(gzip.decompress(record.body))
    assert release["model"]["id"] == toy.model.id
    part = ask(served, f"/app/{release['runtime_parts'][0]}", Accept_Encoding="gzip")
    assert part.headers["Content-Encoding"] == "gzip"
    assert "immutable" in part.headers["Cache-Control"]
    for path in ("/app/", "/app/sw.js", "/app/release.json"):
        headers = ask(served, path).headers
        assert "max-age=0" in headers["Cache-Control"]
        assert "default-src 'self'" in headers["Content-Security-Policy"]


def test_the_address_for_phones_is_on_the_wifi(monkeypatch):
    own = ("127.0.0.1", "172.17.0.1", "169.254.3.3", "192.168.1.20")
    card = SimpleNamespace(ips=[SimpleNamespace(ip=ip, is_IPv4=True) for ip in own])
    monkeypatch.setattr(addresses.ifaddr, "get_adapters", lambda: [card])
    wifi, bridge = "http://192.168.1.20:80/", "http://172.17.0.1:80/"
    assert addresses.network_urls("0.0.0.0", 80) == [wifi, bridge]
    assert addresses.network_urls("192.168.1.20", 80) == [wifi]
    assert addresses.network_urls("::1", 80) == []
    assert addresses.local_url("::", 80) == "http://[::1]:80/"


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
