"""The arguments of every command that reads a collection."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeAlias

import typer

from herdlens.cli.terminal import say
from herdlens.errors import CollectionError

if TYPE_CHECKING:
    from herdlens.dataset.collection import Collection

Source: TypeAlias = Annotated[
    Path,
    typer.Argument(metavar="DIR", help="A folder of class folders, or a CSV or JSON manifest."),
]
Labels: TypeAlias = Annotated[
    list[str] | None,
    typer.Option(
        "--label", metavar="NAME=CLASS", help="Say what a folder or label name means. Repeatable."
    ),
]


def open_collection(
    source: Path, labels: list[str] | None, *, lenient: bool = False, quiet: bool = False
) -> "Collection":
    """Read a collection, and pass its notes on unless the caller will."""
    from herdlens.dataset.collection import read_collection

    meanings = {}
    for text in labels or ():
        name, _, meaning = text.rpartition("=")
        if not name:
            raise CollectionError(f'--label {text!r} must be NAME=CLASS, as in "Sick cows=lsd"')
        meanings[name] = meaning
    collection = read_collection(source, meanings, lenient=lenient)
    for note in [] if quiet else collection.notes:
        say(note, style="yellow")
    return collection
