"""The hub as a WSGI application, and the server that runs it."""

import copy
import errno
import multiprocessing
import os
import signal
import socket
import threading
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any, cast
from wsgiref.headers import Headers
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.core.handlers.wsgi import WSGIHandler
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.server import create_server
from whitenoise import WhiteNoise

from herdlens.errors import HerdlensError
from herdlens.hub import limits
from herdlens.hub.phone_app.static_site import HASHED_FOLDERS, INVENTORY
from herdlens.hub.runtime.config import Config, current, start_django

#: Where Vite puts the scripts, styles and outlines of the hub's pages.
ASSETS = Path(__file__).parents[1] / "assets"
# The page has a stricter policy of its own, for static hosts. Workers obey only a header.
_POLICY = "default-src 'self' blob:; script-src 'self' 'wasm-unsafe-eval'; frame-ancestors 'none'"


class Application:
    """Django, with the phone app in front of it at /app/ and the pages' assets at /assets/."""

    def __init__(self) -> None:
        self._pages = _files(WSGIHandler(), ASSETS, "assets/")
        self._app: tuple[object, WSGIApplication] = (None, self._pages)

    def __call__(self, environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        is_app = environ["PATH_INFO"].startswith("/app")
        return (self._current_app() if is_app else self._pages)(environ, start)

    def _current_app(self) -> WSGIApplication:
        """WhiteNoise lists its files once, but any worker may publish a model."""
        from herdlens.hub.releases.publishing import app_folder, app_lock

        def stamp() -> object:
            status = (app_folder() / INVENTORY).stat()
            return status.st_ino, status.st_mtime_ns

        if self._app[0] != stamp():
            with app_lock():
                self._app = stamp(), _files(self._pages, app_folder(), "app/")
        return self._app[1]


def listen(host: str, port: int) -> socket.socket:
    """Take the port, or say why it cannot be had."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, dualstack_ipv6=host == "::")
    except (OSError, TypeError, ValueError) as error:
        hint = (
            "--port" if getattr(error, "errno", 0) in (errno.EADDRINUSE, errno.EACCES) else "--host"
        )
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise HerdlensError(
            f"cannot listen on {host}, port {port}: {cause}. Choose another {hint}"
        ) from error


def run(listener: socket.socket, workers: int) -> None:
    """Serve until interrupted. This process is one of the workers."""
    # Background work has a process of its own, or clustering would hold up the pages.
    for child in (None, *[listener] * (workers - 1)):
        threading.Thread(target=_keep_a_child, args=(child,), daemon=True).start()
    _serve(listener)


def _serve(listener: socket.socket) -> None:
    config = current()
    trust: dict[str, Any] = {}
    if config.proxy:
        headers = "x-forwarded-for x-forwarded-proto"
        trust = {"trusted_proxy": config.proxy, "trusted_proxy_headers": headers}
    server: Any = create_server(
        Application(),
        sockets=[listener],
        threads=8,
        connection_limit=200,
        url_prefix=config.prefix,
        **trust,
    )
    server.channel_class = _Channel
    server.run()


def _keep_a_child(listener: socket.socket | None) -> None:
    """Start a worker, or with no listener the background process, and again if it dies."""
    context = multiprocessing.get_context("spawn")
    while True:
        child = context.Process(target=_work, args=(current(), listener), daemon=True)
        child.start()
        child.join()
        time.sleep(1)


def _work(config: Config, listener: socket.socket | None) -> None:
    def end_with_parent() -> None:
        cast(multiprocessing.Process, multiprocessing.parent_process()).join()
        os._exit(0)  # Or a hub that was killed could not have its port back.

    threading.Thread(target=end_with_parent, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    start_django(config)
    if listener:
        _serve(listener)
    else:
        from herdlens.hub.runtime import background

        background.run()


class _Parser(HTTPRequestParser):
    """Waitress takes in a whole body before Django sees it, and has one limit for all paths."""

    path: str

    def parse_header(self, header_plus: bytes) -> None:
        super().parse_header(header_plus)
        self.adj = copy.copy(self.adj)
        # A sender that is cut off may never read the answer, so a near miss is left to `guards`.
        self.adj.max_request_body_size = limits.body_bytes(self.path) + 20_000_000


class _Channel(HTTPChannel):
    parser_class = _Parser


def _files(behind: WSGIApplication, root: Path, prefix: str) -> WSGIApplication:
    files: WSGIApplication = WhiteNoise(
        behind,
        root=root,
        prefix=prefix,
        index_file=True,
        max_age=0,
        allow_all_origins=False,
        immutable_file_test=f"^/app/({'|'.join(HASHED_FOLDERS)})/",
        mimetypes={".webmanifest": "application/manifest+json"},
        add_headers_function=_add_headers,
    )
    return files


def _add_headers(headers: Headers, path: str, url: str) -> None:
    headers["Content-Security-Policy"] = _POLICY
    headers["X-Content-Type-Options"] = "nosniff"
