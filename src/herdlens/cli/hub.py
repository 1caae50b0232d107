"""`herdlens hub`: work on a hub's data, whether or not it is running."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import IO, Annotated, Any

import typer

from herdlens.cli.serve import Database, DataFolder, hub_folder
from herdlens.cli.terminal import EXIT_SOME_UNREADABLE, needs_extra, out, plain, say
from herdlens.errors import InputError, OutputError
from herdlens.files.outputs import check_replaceable, write_output
from herdlens.screening.findings import DISEASES

app = typer.Typer(no_args_is_help=True, help="Back up, restore, import to and export from a hub.")

Country = Annotated[str, typer.Option("--country", help="Only this country.")]
Area = Annotated[str, typer.Option("--area", help="Only this area (admin1).")]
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
        from herdlens.hub.accounts.login import get_user_by_name, replace_password

        user = get_user_by_name(name)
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
def export(
    output: Export,
    cases: Annotated[bool, typer.Option("--cases", help="A row for each case.")] = False,
    country: Country = "",
    area: Area = "",
    data: DataFolder = None,
    database: Database = None,
) -> None:
    """Export the reports, to a .csv or a .geojson file. Cases can also go to an .xlsx file."""
    with _opened(data, database):
        from herdlens.hub.exchange.exporters import CASE_WRITERS, WRITERS
        from herdlens.hub.filters import CaseFilter, ReportFilter

        query = _area_query(country, area)
        if cases:
            _write(output, "hub export", CASE_WRITERS, CaseFilter(query).cases())
        else:
            _write(output, "hub export", WRITERS, ReportFilter(query).reports())
    say(f"{'Cases' if cases else 'Reports'}: {output}")


@app.command()
def sitrep(
    output: Export,
    day: Annotated[
        datetime | None, typer.Option("--day", formats=["%Y-%m-%d"], help="Default: today.")
    ] = None,
    week: Annotated[bool, typer.Option("--week", help="The week that has that day.")] = False,
    disease: Annotated[Disease | None, typer.Option(help="Only this disease.")] = None,
    country: Country = "",
    area: Area = "",
    data: DataFolder = None,
    database: Database = None,
) -> None:
    """Write the situation report of a day or a week, to an .html or an .xlsx file."""
    with _opened(data, database):
        from herdlens.hub.sitrep.documents import WRITERS
        from herdlens.hub.sitrep.statistics import SitrepFilter

        period = {"day": day, "period": "week" if week else "day", "disease": disease}
        report = SitrepFilter(period | _area_query(country, area)).sitrep()
        _write(output, "hub sitrep", WRITERS, report)
    say(f"Situation report: {output}")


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


def _write(
    output: Path, command: str, writers: Mapping[str, Callable[[Any, IO[bytes]], None]], what: Any
) -> None:
    """Write a file in the format that its name ends in."""
    from herdlens.hub.runtime.outputs import remove_abandoned

    write = writers.get(output.suffix.lower().removeprefix("."))
    if write is None:
        endings = " or ".join(f".{suffix}" for suffix in writers)
        raise OutputError(f"cannot tell the format of {output}: end it in {endings}")
    check_replaceable(output, command)
    remove_abandoned(output.parent)
    with write_output(output, command, private=True) as file:
        write(what, file)


def _area_query(country: str, area: str) -> dict[str, Any]:
    """A slip in a name must not read as an area with no cases."""
    from herdlens.hub.filters import AreaFilter

    query = {"country": country, "admin1": area}
    for name, given in query.items():
        if given and given not in (known := AreaFilter(query).known(name)):
            raise InputError(f"the hub knows no {given!r}. It has: {', '.join(known) or 'none'}")
    return query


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
        with folder.wrap_database_errors():
            yield
