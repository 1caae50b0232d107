"""Runs the WSGI application under an ASGI server, so that no thread waits for a slow phone.

Django's own ASGI handler and waitress store a whole body before any code can refuse it. Granian's
WSGI mode and a2wsgi give each slow upload or download one of the few threads.
"""

import asyncio
import io
import sys
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from http import HTTPStatus
from tempfile import SpooledTemporaryFile
from typing import IO, Any
from urllib.parse import unquote, unquote_to_bytes
from wsgiref.types import WSGIApplication, WSGIEnvironment
from wsgiref.util import FileWrapper

from herdlens.hub import limits

#: In the environ of a request whose body has not been read. A 100 response asks for the body.
HEADERS_ONLY = "herdlens.headers_only"
_BLOCK_BYTES = 256 * 1024

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]


@dataclass
class _Response:
    status: int = 0
    headers: list[tuple[str, str]] = field(default_factory=list)
    content: bytes = b""
    file: FileWrapper | None = None

    def start(self, status: str, headers: list[tuple[str, str]], exc_info: Any = None) -> Any:
        self.status, self.headers = int(status[:3]), headers


class BufferingAdapter:
    """An ASGI application that calls a WSGI one, in a thread, once the whole request is there."""

    def __init__(self, application: WSGIApplication, threads: int, script_name: str) -> None:
        self._application, self._script_name = application, script_name
        self._executor = ThreadPoolExecutor(threads)

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        environ = _environ(scope, self._script_name)
        chunked = environ.pop("HTTP_TRANSFER_ENCODING", None)
        if chunked or int(environ.get("CONTENT_LENGTH", 0)) > limits.TEXT_BYTES:
            response = await self._call(environ | {HEADERS_ONLY: True}, io.BytesIO())
            if response.status != HTTPStatus.CONTINUE:
                return await _send(response, send)  # The server discards the body.
        with SpooledTemporaryFile(limits.TEXT_BYTES) as body:
            try:
                await _spool(receive, body, limits.body_limit(environ["PATH_INFO"]).max_bytes)
            except ConnectionError:
                return None
            except TimeoutError:
                response = _Response(HTTPStatus.REQUEST_TIMEOUT, [("Connection", "close")])
            else:
                environ["CONTENT_LENGTH"] = str(body.tell())
                body.seek(0)
                response = await self._call(environ, body)
        return await _send(response, send)

    async def _call(self, environ: WSGIEnvironment, body: IO[bytes]) -> _Response:
        call = self._executor.submit(self._respond, environ | {"wsgi.input": body})
        return await asyncio.wrap_future(call)

    def _respond(self, environ: WSGIEnvironment) -> _Response:
        """Only a file is left to be read later: anything else may need this thread's database."""
        response = _Response()
        body = self._application(environ, response.start)
        if isinstance(body, FileWrapper):
            response.file = body
            return response
        try:
            response.content = b"".join(body)
        finally:
            if hasattr(body, "close"):
                body.close()
        return response


def _environ(scope: Message, script_name: str) -> WSGIEnvironment:
    path = unquote_to_bytes(scope["raw_path"]).decode("latin-1")
    script_name = unquote(script_name).encode().decode("latin-1")
    if f"{path}/".startswith(f"{script_name}/"):  # Some proxies strip the prefix, and some do not.
        path = path.removeprefix(script_name)
    environ: WSGIEnvironment = {
        "REQUEST_METHOD": scope["method"],
        "SCRIPT_NAME": script_name,
        "PATH_INFO": f"/{path.lstrip('/')}" if path else "",
        "QUERY_STRING": scope["query_string"].decode("latin-1"),
        "SERVER_PROTOCOL": f"HTTP/{scope['http_version']}",
        "SERVER_NAME": scope["server"][0],
        "SERVER_PORT": str(scope["server"][1]),
        "REMOTE_ADDR": scope["client"][0] if scope["client"] else "",
        "wsgi.version": (1, 0),
        "wsgi.url_scheme": scope["scheme"],
        "wsgi.errors": sys.stderr,
        "wsgi.multithread": True,
        "wsgi.multiprocess": True,
        "wsgi.run_once": False,
        "wsgi.file_wrapper": lambda file, block_size=0: FileWrapper(file, _BLOCK_BYTES),
    }
    for raw_name, raw_value in scope["headers"]:
        if b"_" in raw_name:  # It could pass for the header that has a dash there.
            continue
        name, value = raw_name.decode().upper().replace("-", "_"), raw_value.decode("latin-1")
        key = name if name in ("CONTENT_TYPE", "CONTENT_LENGTH") else f"HTTP_{name}"
        separator = "; " if name == "COOKIE" else ", "
        environ[key] = environ[key] + separator + value if key in environ else value
    return environ


async def _spool(receive: Receive, body: IO[bytes], max_bytes: int) -> None:
    """Store the body, or enough of it to show that it is too long."""
    while body.tell() <= max_bytes:
        message = await asyncio.wait_for(receive(), limits.STALL_SECONDS)
        if message["type"] == "http.disconnect":
            raise ConnectionError
        body.write(message["body"])
        if not message["more_body"]:
            return


async def _send(response: _Response, send: Send) -> None:
    # Django writes a space before each cookie, which the server would refuse.
    headers = [(name.encode(), value.strip().encode("latin-1")) for name, value in response.headers]
    await send({"type": "http.response.start", "status": response.status, "headers": headers})
    if response.file:
        with closing(response.file):
            while block := await asyncio.to_thread(next, response.file, b""):
                await send({"type": "http.response.body", "body": block, "more_body": True})
    await send({"type": "http.response.body", "body": response.content})
