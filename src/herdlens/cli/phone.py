"""`herdlens app`."""

from pathlib import Path
from typing import Annotated

import typer

from herdlens.cli.terminal import say
from herdlens.screening.model import Model

PhoneModel = Annotated[
    Path | None, typer.Option(help="Give the phones this model file, not the built-in one.")
]


def app(
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The folder to write, or to update.")
    ],
    model: PhoneModel = None,
) -> None:
    """Write the phone app as static files, for any HTTPS host."""
    from herdlens.hub.phone_app.static_site import write_app

    loaded = Model(model)
    first, total = (size / 1e6 for size in write_app(output, loaded, keep_changes=True))
    say(f"Phone app: {output}")
    say(f"Model: {loaded.id}. First download: {total:.1f} MB compressed.")
    if first < total:
        say(f"A phone starts to answer after {first:.1f} MB of that.")
    say("Put the folder on an HTTPS host, under any path, and open its address on a phone.")
