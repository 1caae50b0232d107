"""The hub as a WSGI application, and the server that runs it."""

import errno
import os
import socket
from pathlib import Path
from wsgiref.headers import Headers
from wsgiref.types import WSGIApplication

import waitress
from django.core.wsgi import get_wsgi_application
from whitenoise import WhiteNoise

from herdlens.errors import HerdlensError
from herdlens.hub.app_files import HASHED_FOLDERS

_MAX_REQUEST_BYTES = 1_000_000
# The page has a stricter policy of its own, for static hosts. Workers obey only a header.
_POLICY = "default-src 'self' blob:; script-src 'self' 'wasm-unsafe-eval'; frame-ancestors 'none'"


def application(app_folder: Path) -> WSGIApplication:
    """Django, with the written phone app in front of it at /app/."""
    os.environ["DJANGO_SETTINGS_MODULE"] = "herdlens.hub.settings"
    hub: WSGIApplication = WhiteNoise(
        get_wsgi_application(),
        root=app_folder,
        prefix="app/",
        index_file=True,
        max_age=0,
        allow_all_origins=False,
        immutable_file_test=f"^/app/({'|'.join(HASHED_FOLDERS)})/",
        mimetypes={".webmanifest": "application/manifest+json"},
        add_headers_function=_add_headers,
    )
    return hub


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


def run(hub: WSGIApplication, listener: socket.socket) -> None:
    """Serve until interrupted."""
    waitress.serve(hub, sockets=[listener], threads=8, max_request_body_size=_MAX_REQUEST_BYTES)


def _add_headers(headers: Headers, path: str, url: str) -> None:
    headers["Content-Security-Policy"] = _POLICY
    headers["X-Content-Type-Options"] = "nosniff"
