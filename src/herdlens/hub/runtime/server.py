"""The listening socket, Uvicorn, and the supervisor of the worker processes.

The supervisors of Uvicorn and Granian run no background process, and when they are killed their
workers live on and keep the port.
"""

import asyncio
import errno
import multiprocessing
import os
import signal
import socket
import threading
import time
from contextlib import suppress
from typing import cast

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from herdlens.errors import HerdlensError
from herdlens.hub import limits
from herdlens.hub.runtime.asgi import BufferingAdapter
from herdlens.hub.runtime.config import Config, current, start_django
from herdlens.hub.runtime.wsgi import Application

_THREADS = 8
#: For one worker. On Windows, `select` fails with more than 512 sockets.
_MAX_CONNECTIONS = 400


class HeaderTimeoutProtocol(H11Protocol):
    """Closes a connection whose next request's headers do not arrive in time.

    Uvicorn's only timer starts after a response and stops at the next byte, so connections that
    stall would use up `_MAX_CONNECTIONS`.
    """

    _header_timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._restart_header_timer()

    def on_response_complete(self) -> None:
        self._restart_header_timer()
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._cancel_header_timer()
        super().connection_lost(exc)

    def _restart_header_timer(self) -> None:
        self._cancel_header_timer()
        self._header_timer = self.loop.call_later(limits.STALL_SECONDS, self._close_if_idle)

    def _cancel_header_timer(self) -> None:
        if self._header_timer:
            self._header_timer.cancel()

    def _close_if_idle(self) -> None:
        if self.cycle is None or self.cycle.response_complete:
            self.transport.close()


def listen(host: str, port: int) -> socket.socket:
    """Take the port, or say why it cannot be had."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, dualstack_ipv6=host == "::")
    except (OSError, TypeError, ValueError) as error:
        hint = (
            "--port" if getattr(error, "errno", 0) in (errno.EADDRINUSE, errno.EACCES) else "--host"
        )
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise HerdlensError(
            f"cannot listen on {host}, port {port}: {cause}. Choose another {hint}"
        ) from error
    # Connections inherit both: small responses go at once, and phones that vanish are dropped.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    return listener


def run(listener: socket.socket, workers: int) -> None:
    """Serve until interrupted. This process is one of the workers."""
    # Background work has a process of its own, or clustering would hold up the pages.
    for child in (None, *[listener] * (workers - 1)):
        threading.Thread(target=_supervise, args=(child,), daemon=True).start()
    _serve(listener)


def _serve(listener: socket.socket) -> None:
    config = current()
    options = uvicorn.Config(
        BufferingAdapter(Application(), threads=_THREADS, script_name=config.prefix),
        http=HeaderTimeoutProtocol,
        ws="none",
        lifespan="off",
        proxy_headers=config.proxy is not None,
        forwarded_allow_ips=config.proxy,
        limit_concurrency=_MAX_CONNECTIONS,
        timeout_keep_alive=30,
        timeout_graceful_shutdown=5,
        log_config=None,
        access_log=False,
        server_header=False,
    )
    # Windows' default event loop cannot share a socket with other processes.
    with (
        suppress(KeyboardInterrupt),
        asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner,
    ):
        runner.run(uvicorn.Server(options).serve([listener]))


def _supervise(listener: socket.socket | None) -> None:
    """Start a worker, or with no listener the background process, and again if it dies."""
    context = multiprocessing.get_context("spawn")
    while True:
        child = context.Process(target=_run_child, args=(current(), listener), daemon=True)
        child.start()
        child.join()
        time.sleep(1)


def _run_child(config: Config, listener: socket.socket | None) -> None:
    def exit_with_parent() -> None:
        cast(multiprocessing.Process, multiprocessing.parent_process()).join()
        os._exit(0)  # Or a hub that was killed could not have its port back.

    threading.Thread(target=exit_with_parent, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    start_django(config)
    if listener:
        _serve(listener)
    else:
        from herdlens.hub.runtime import background

        background.run()
