"""`herdlens hub`: work on a hub's data, whether or not it is running."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from herdlens.cli.serve import Database, DataFolder, hub_folder
from herdlens.cli.terminal import EXIT_SOME_UNREADABLE, needs_extra, out, plain, say
from herdlens.errors import InputError, OutputError
from herdlens.files.outputs import check_replaceable, write_output
from herdlens.screening.findings import DISEASES

app = typer.Typer(no_args_is_help=True, help="Back up, restore, import to and export from a hub.")

Output = Annotated[Path, typer.Option("--output", "-o", help="It must not exist yet.")]
Export = Annotated[Path, typer.Option("--output", "-o", help="The file to write.")]


class Disease(StrEnum):
    locals().update({code.name: code.value for code in DISEASES})


class State(StrEnum):
    UNREVIEWED = "unreviewed"
    SUSPECTED = "suspected"
    VET_CONFIRMED = "vet-confirmed"
    LAB_CONFIRMED = "lab-confirmed"


class Order(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"


@app.command()
def backup(output: Output, data: DataFolder = None, database: Database = None) -> None:
    """Write the whole hub to one ZIP file."""
    with _opened(data, database):
        from herdlens.hub.runtime.backup import back_up

        back_up(output)
    say(f"Backup: {output}. It holds photos, places and the hub's secret, so keep it private.")


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A backup.")],
    data: DataFolder = None,
    database: Database = None,
) -> None:
    """Make a hub from a backup, in a new folder and an empty database of either kind."""
    with needs_extra("hub"):
        from herdlens.hub.runtime import backup
        from herdlens.hub.runtime.config import Config

        config = Config(folder=hub_folder(data), database_url=database or None)
        backup.restore(file, config)
    say(f"Restored to {config.folder}.")
    if config.default_model:
        say(f"The hub's --model is at {config.default_model}, and replaces the built-in model.")


@app.command()
def password(
    name: Annotated[str, typer.Argument(help="The user name.")],
    data: DataFolder = None,
    database: Database = None,
) -> None:
    """Replace a lost password. It asks for the new one, or reads it from a pipe."""
    with _opened(data, database):
        from herdlens.hub.accounts.login import named, replace_password

        user = named(name)
        if sys.stdin.isatty():
            chosen = typer.prompt("New password", hide_input=True, confirmation_prompt=True)
        else:
            chosen = sys.stdin.readline().rstrip("\r\n")
        replace_password(user, chosen)
    say(f"The password of {user.username} was replaced.")


@app.command("import")
def import_files(
    files: Annotated[list[Path], typer.Argument(exists=True, dir_okay=False)],
    disease: Annotated[Disease | None, typer.Option(help="For rows that give none.")] = None,
    state: Annotated[State | None, typer.Option(help="For rows that give none.")] = None,
    dates: Annotated[Order | None, typer.Option(help="Where the file does not show it.")] = None,
    data: DataFolder = None,
    database: Database = None,
) -> None:
    """Import EMPRES-i CSV, GeoJSON, the results of `herdlens screen`, or a phone's outbox."""
    bad = False
    # A folder that does not exist is more likely a slip of the pen than a wish for a second hub.
    with _opened(data, database, create=data is None or data.is_dir()):
        from herdlens.hub.exchange.importers import import_file

        for path in files:
            with path.open("rb") as file:
                outcome = import_file(
                    file,
                    path.name,
                    disease=disease or "",
                    state=state or "",
                    order=dates.value if dates else None,
                )
            lines = (*outcome.summary(), *outcome.problems())
            out.print(plain("\n  ".join((outcome.file_name, *lines))), soft_wrap=True)
            bad |= bool(outcome.bad)
    if bad:
        raise typer.Exit(EXIT_SOME_UNREADABLE)


@app.command()
def export(output: Export, data: DataFolder = None, database: Database = None) -> None:
    """Export every report, to a .csv or a .geojson file."""
    with _opened(data, database):
        from herdlens.hub.exchange.exporters import WRITERS
        from herdlens.hub.models import Report
        from herdlens.hub.runtime.outputs import remove_abandoned

        write = WRITERS.get(output.suffix.lower().removeprefix("."))
        if write is None:
            raise OutputError(f"cannot tell the format of {output}: end it in .csv or .geojson")
        check_replaceable(output, "hub export")
        remove_abandoned(output.parent)
        with write_output(output, "hub export", private=True) as file:
            write(Report.objects.all(), file)
    say(f"Reports: {output}")


@app.command()
def collection(
    output: Output,
    exact: Annotated[bool, typer.Option("--exact", help="Keep exact places and real ids.")] = False,
    data: DataFolder = None,
    database: Database = None,
) -> None:
    """Export the reviewed photos to a folder that `herdlens train` reads."""
    with _opened(data, database):
        from herdlens.hub.exchange.collection import members
        from herdlens.hub.models import Report
        from herdlens.hub.runtime.outputs import new_folder

        with new_folder(output) as draft:
            for name, content in members(Report.objects.all(), exact=exact):
                (draft / name).parent.mkdir(exist_ok=True)
                (draft / name).write_bytes(content)
    say(f"Collection: {output}. Photos: {sum(1 for _ in output.glob('*/*.jpg')):,}")


@contextmanager
def _opened(data: Path | None, database: str | None, *, create: bool = False) -> Iterator[None]:
    with needs_extra("hub"):
        from herdlens.hub.runtime import folder
        from herdlens.hub.runtime.config import Config

        config = Config(folder=hub_folder(data), database_url=database or None)
        if not (create or (config.folder / folder.PAIRING).exists()):
            raise InputError(f"there is no hub in {config.folder}: give its --data")
        folder.prepare(config)
        folder.open_hub(config)
        with folder.explained():
            yield
