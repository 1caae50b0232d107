"""Real servers for the tests and the benchmarks: a hub, a PostgreSQL, and clients for the hub."""

import glob
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from http.cookies import SimpleCookie
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urljoin

import urllib3

PASSWORD = "four herds graze by the river"


def postgres_programs() -> Path | None:
    """The folder of PostgreSQL's server programs, which Debian keeps off the PATH."""
    found = [shutil.which("initdb"), *sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb"))[::-1]]
    return next((Path(path).resolve().parent for path in found if path), None)


@contextmanager
def postgres(programs: Path, *, durable: bool = False) -> Iterator[str]:
    """Start a PostgreSQL of its own, and give a URL that lacks only a database's name."""
    user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
        free.close()
        if user:
            shutil.chown(folder, user)

        def run(program: str, *arguments: str) -> None:
            command = [str(programs / program), "-D", f"{folder}/data", *arguments]
            subprocess.run(command, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "hub", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        options = f"-p {port} -h 127.0.0.1 -k {folder} -c fsync={'on' if durable else 'off'}"
        run("pg_ctl", "-o", options, "-l", f"{folder}/log", "start")
        try:
            yield f"postgresql://hub@127.0.0.1:{port}/"
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


def new_database(server: str) -> str:
    import psycopg

    name = f"hub_{uuid.uuid4().hex}"
    with psycopg.connect(f"{server}postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return server + name


def command(*arguments: object, typed: str = "") -> subprocess.CompletedProcess[str]:
    """Run `herdlens` to its end."""
    line = [sys.executable, "-m", "herdlens", *map(str, arguments)]
    return subprocess.run(line, input=typed, capture_output=True, text=True, timeout=900)


class RunningHub:
    """`herdlens serve` in a process of its own. After a kill it starts again on the same port."""

    def __init__(self, data: Path, *options: object) -> None:
        self._options = ["--data", str(data), *map(str, options)]
        self.port = 0
        self.start()

    def start(self) -> None:
        line = [sys.executable, "-m", "herdlens", "serve", "--port", str(self.port), *self._options]
        self.process = subprocess.Popen(line, stdout=subprocess.PIPE, text=True)
        assert self.process.stdout is not None
        with self.process.stdout as lines:
            self.said = "".join(iter(lambda: _until_started(lines.readline()), None))
        self.url = self.said.split()[3].removesuffix("app/")
        self.port = int(self.url.rstrip("/").rpartition(":")[2])

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def __enter__(self) -> "RunningHub":
        return self

    def __exit__(self, *details: object) -> None:
        self.kill()

    @property
    def setup_path(self) -> str:
        return str(re.findall(r"hub/set-up/\S+", self.said)[0])

    def administrator(self) -> "Visitor":
        """Use the one-time link."""
        visitor = Visitor(self.url)
        fields = {"username": "chief", "password1": PASSWORD, "password2": PASSWORD}
        assert visitor.post(self.setup_path, **fields).status == 302
        return visitor


def _until_started(line: str) -> str | None:
    assert line, "the hub did not start"
    return None if line.startswith("Press Ctrl+C") else line


class Visitor:
    """Someone who uses the hub's pages over HTTP, or with a token its API."""

    def __init__(self, url: str, **headers: str) -> None:
        self.url, self.headers = url, headers
        self.cookies = SimpleCookie()
        self._pool = urllib3.PoolManager(retries=False, timeout=900)

    def ask(self, path: str, method: str = "GET", **options: Any) -> urllib3.BaseHTTPResponse:
        cookies = "; ".join(f"{name}={cookie.value}" for name, cookie in self.cookies.items())
        headers = self.headers | {"Cookie": cookies} | options.pop("headers", {})
        answer = self._pool.request(method, urljoin(self.url, path), headers=headers, **options)
        for cookie in answer.headers.getlist("Set-Cookie"):
            self.cookies.load(cookie)
        return answer

    def post(self, path: str, **fields: Any) -> urllib3.BaseHTTPResponse:
        """Send a form. A file is a pair of its name and its bytes."""
        if "herdlens_csrf" not in self.cookies:
            self.ask("hub/sign-in/")
        fields["csrfmiddlewaretoken"] = self.cookies["herdlens_csrf"].value
        if "file" in fields:
            return self.ask(path, "POST", fields=fields)
        form = {"Content-Type": "application/x-www-form-urlencoded"}
        return self.ask(path, "POST", body=urlencode(fields), headers=form)

    def text(self, path: str) -> str:
        answer = self.ask(path)
        assert answer.status == 200, (path, answer.status)
        return answer.data.decode()

    def invite(self, team: str = "North district") -> str:
        """Make a team, and return the code of its invitation."""
        page = self.post("hub/teams/", name=team).headers["Location"]
        return str(
            re.findall(r"#/join/([\w-]+)", self.text(self.post(page, days=1).headers["Location"]))[
                0
            ]
        )

    def new_phone(self, invitation: str) -> "Visitor":
        token = self.ask("api/v1/phones", "POST", json={"invitation": invitation}).json()["token"]
        return Visitor(self.url, Authorization=f"Bearer {token}")


def sent_report(*findings: str, **changes: Any) -> dict[str, Any]:
    """A report as the released phone stores it, with a new id and a photo for each finding."""
    stored = Path(__file__).parent / "stored" / "phone-v1.json"
    report: dict[str, Any] = json.loads(stored.read_bytes())["outbox"][0]["report"]
    photos = [report["photos"][0] | {"id": str(uuid.uuid4()), "finding": f} for f in findings]
    report |= {"id": str(uuid.uuid4()), "photos": photos, "observed_at": str(date.today())}
    return report | {"result": findings[0] if findings else "lsd"} | changes
