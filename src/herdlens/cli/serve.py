"""`herdlens serve`."""

import io
from pathlib import Path
from typing import Annotated

import platformdirs
import typer

from herdlens.cli.phone import PhoneModel
from herdlens.cli.terminal import needs_extra, out, plain
from herdlens.screening.model import Model


def serve(
    host: Annotated[
        str, typer.Option(help="The address to listen on. 0.0.0.0 lets your network in.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    data: Annotated[
        Path | None,
        typer.Option(help="The hub's folder.", show_default="herdlens in your user data folder"),
    ] = None,
    model: PhoneModel = None,
    public_url: Annotated[
        str | None,
        typer.Option(help="The HTTPS address of a proxy in front, to show as a QR code."),
    ] = None,
) -> None:
    """Serve the phone app at /app/."""
    with needs_extra("hub"):
        import segno

        from herdlens.hub import addresses, server
        from herdlens.hub.app_files import write_app

    public = [addresses.public_app_url(public_url)] if public_url else []
    folder = (data or platformdirs.user_data_path("herdlens")) / "app"
    # The port comes first: a second start by mistake must not touch a running hub's files.
    with server.listen(host, port) as listener:
        write_app(folder, Model(model))
        hub = server.application(folder)
        bound = listener.getsockname()[:2]
        _tell(f"On this computer: {addresses.local_url(*bound)}")
        for_phones = public or addresses.network_urls(*bound)
        for url in for_phones:
            _tell(f"On a phone: {url}")
        if not for_phones:
            _tell("Phones cannot reach it. To let those on your network in, add --host 0.0.0.0")
        elif out.encoding.startswith("utf"):
            code = io.StringIO()
            segno.make_qr(for_phones[0]).terminal(code, compact=True)
            _tell(code.getvalue().rstrip("\n"), style="bright_white on black")
        if not any(url.startswith("https:") for url in for_phones):
            _tell("Phones install it and work offline only over HTTPS: see docs/phone-hosting.md")
        _tell("Press Ctrl+C to stop.")
        server.run(hub, listener)


def _tell(text: str, style: str = "") -> None:
    out.print(plain(text, style), soft_wrap=True)
