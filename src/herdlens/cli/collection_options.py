"""The arguments of every command that reads a collection."""

from collections.abc import Sequence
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
Sources: TypeAlias = Annotated[
    list[Path],
    typer.Argument(
        metavar="DIR...", help="Folders of class folders, or CSV or JSON manifests, used as one."
    ),
]
Labels: TypeAlias = Annotated[
    list[str] | None,
    typer.Option(
        "--label", metavar="NAME=CLASS", help="Say what a folder or label name means. Repeatable."
    ),
]


def open_collections(
    sources: Sequence[Path], labels: list[str] | None, *, lenient: bool = False, quiet: bool = False
) -> "Collection":
    """Read collections as one, and pass the notes on unless the caller will."""
    from herdlens.dataset.collection import read_collection
    from herdlens.dataset.merging import merge_collections

    meanings = {}
    for text in labels or ():
        name, _, meaning = text.rpartition("=")
        if not name:
            raise CollectionError(f'--label {text!r} must be NAME=CLASS, as in "Sick cows=lsd"')
        meanings[name] = meaning
    collection = merge_collections([read_collection(s, meanings, lenient=lenient) for s in sources])
    for note in [] if quiet else collection.all_notes():
        say(note, style="yellow")
    return collection
