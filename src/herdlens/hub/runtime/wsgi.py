"""The hub as a WSGI application."""

from collections.abc import Iterable
from pathlib import Path
from wsgiref.headers import Headers
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.core.handlers.wsgi import WSGIHandler
from whitenoise import WhiteNoise

from herdlens.hub.phone_app.static_site import HASHED_FOLDERS, INVENTORY

#: Where Vite puts the scripts, styles and outlines of the hub's pages.
ASSETS = Path(__file__).parents[1] / "assets"
# The page has a stricter policy of its own, for static hosts. Workers obey only a header.
_CSP = "default-src 'self' blob:; script-src 'self' 'wasm-unsafe-eval'; frame-ancestors 'none'"


class Application:
    """Django, with the phone app in front of it at /app/ and the pages' assets at /assets/."""

    def __init__(self) -> None:
        self._pages = _static_files(WSGIHandler(), ASSETS, "assets/")
        self._app: tuple[object, WSGIApplication] = (None, self._pages)

    def __call__(self, environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        is_app = environ["PATH_INFO"].startswith("/app")
        return (self._current_app() if is_app else self._pages)(environ, start)

    def _current_app(self) -> WSGIApplication:
        """WhiteNoise lists its files once, but any worker may publish a model."""
        from herdlens.hub.releases.publishing import app_folder, app_lock

        def version() -> object:
            status = (app_folder() / INVENTORY).stat()
            return status.st_ino, status.st_mtime_ns

        if self._app[0] != version():
            with app_lock():
                self._app = version(), _static_files(self._pages, app_folder(), "app/")
        return self._app[1]


def _static_files(behind: WSGIApplication, root: Path, prefix: str) -> WSGIApplication:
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
    headers["Content-Security-Policy"] = _CSP
    headers["X-Content-Type-Options"] = "nosniff"
    if url.startswith("/app/"):  # Only a cross-origin isolated page may use WebAssembly threads.
        headers["Cross-Origin-Opener-Policy"] = "same-origin"
        headers["Cross-Origin-Embedder-Policy"] = "require-corp"
