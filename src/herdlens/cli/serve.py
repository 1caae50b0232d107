"""`herdlens serve`."""

import io
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated

import platformdirs
import typer

from herdlens.cli.phone import PhoneModel
from herdlens.cli.terminal import needs_extra, out, plain
from herdlens.errors import HerdlensError
from herdlens.files.parallel import usable_cores
from herdlens.screening.model import Model

DataFolder = Annotated[
    Path | None,
    typer.Option(help="The hub's folder.", show_default="herdlens in your user data folder"),
]
Database = Annotated[
    str | None,
    typer.Option(
        envvar="HERDLENS_DATABASE_URL",
        metavar="URL",
        help="A PostgreSQL URL.",
        show_default="SQLite, in the hub's folder",
    ),
]


def serve(
    host: Annotated[
        str, typer.Option(help="The address to listen on. 0.0.0.0 lets your network in.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    data: DataFolder = None,
    model: PhoneModel = None,
    public_url: Annotated[
        str | None,
        typer.Option(help="The HTTPS address of a proxy in front, for links and invitations."),
    ] = None,
    proxy: Annotated[
        str | None,
        typer.Option(
            metavar="IP",
            help="Where that proxy connects from. Only its X-Forwarded headers are believed.",
            show_default="this computer",
        ),
    ] = None,
    database: Database = None,
    workers: Annotated[
        int | None,
        typer.Option(min=1, max=32, help="Processes, with PostgreSQL.", show_default="2 to 4"),
    ] = None,
) -> None:
    """Run the hub: the phone app at /app/, and the vets' pages at /hub/."""
    with needs_extra("hub"):
        import segno  # noqa: F401  # Missed now, not after the port is taken.

        from herdlens.hub.phone_app.static_site import check_built
        from herdlens.hub.runtime import addresses, folder, server
        from herdlens.hub.runtime.config import Config

    check_built()
    public = [addresses.public_url(public_url)] if public_url else []
    if proxy and not public:
        raise HerdlensError("--proxy needs --public-url, the address at which the proxy is reached")
    if (workers or 1) > 1 and not database:
        raise HerdlensError("several --workers need PostgreSQL: give --database")
    if model:
        Model(model)
    with server.listen(host, port) as listener:
        bound = listener.getsockname()[:2]
        local, for_phones = addresses.local_url(*bound), public or addresses.network_urls(*bound)
        config = Config(
            folder=hub_folder(data),
            database_url=database or None,
            url=[*for_phones, local][0],
            proxy=_proxy_address(proxy, bound[0]) if public else None,
            model=model and model.absolute(),
        )
        folder.prepare(config)
        with folder.serve_lock(config):
            with needs_extra("hub"):
                folder.open_hub(config)
                from herdlens.hub.accounts.tokens import setup_token
                from herdlens.hub.releases import publishing

            folder.remove_drafts(config)
            given = publishing.start()
            _print_addresses(local, for_phones)
            _print(f"Model: {given.id}{', as published' if publishing.published() else ''}")
            _print(f"For vets: {config.url}hub/")
            if token := setup_token():
                link = f"{config.url}hub/set-up/{token}/"
                _print(
                    f"Make the first administrator at this link, which works once: {link}", "bold"
                )
            _print("Press Ctrl+C to stop.")
            server.run(listener, workers or (min(4, max(2, usable_cores())) if database else 1))


def hub_folder(data: Path | None) -> Path:
    return (data or platformdirs.user_data_path("herdlens")).absolute()


def _proxy_address(given: str | None, bound: str) -> str:
    """The proxy's address as the listening socket will report it."""
    own = ip_address(bound)
    try:
        address = ip_address(given or ("127.0.0.1" if own.is_unspecified else bound))
    except ValueError:
        raise HerdlensError(f"--proxy must be an IP address, not {given}") from None
    return f"::ffff:{address}" if (own.version, address.version) == (6, 4) else str(address)


def _print_addresses(local: str, for_phones: list[str]) -> None:
    import segno

    _print(f"On this computer: {local}app/")
    for url in for_phones:
        _print(f"On a phone: {url}app/")
    if not for_phones:
        _print("Phones cannot reach it. To let those on your network in, add --host 0.0.0.0")
    elif out.encoding.startswith("utf"):
        code = io.StringIO()
        segno.make_qr(f"{for_phones[0]}app/").terminal(code, compact=True)
        _print(code.getvalue().rstrip("\n"), style="bright_white on black")
    if not any(url.startswith("https:") for url in for_phones):
        _print("Phones install it and work offline only over HTTPS: see docs/phone-hosting.md")


def _print(text: str, style: str = "") -> None:
    out.print(plain(text, style), soft_wrap=True)
