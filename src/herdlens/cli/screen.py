"""`herdlens screen`."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from herdlens.cli import screen_display
from herdlens.cli.terminal import EXIT_SOME_UNREADABLE, err, out, progress, say, until_pipe_closes
from herdlens.errors import InputError, OutputError
from herdlens.files.plural import counted
from herdlens.screening.batch import result_files
from herdlens.screening.batch.result_files import Format
from herdlens.screening.batch.run import Job, start
from herdlens.screening.discovery import MAX_LIST_BYTES, listed_paths
from herdlens.screening.findings import Finding
from herdlens.screening.screener import Screener


def screen(
    paths: Annotated[
        list[str] | None,
        typer.Argument(metavar="PATH...", help="Photos, or folders to search for photos."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Write the rows to a .csv, .json, .jsonl or .xlsx."),
    ] = None,
    form: Annotated[
        Format | None,
        typer.Option("--format", case_sensitive=False, help="Write the rows to standard output."),
    ] = None,
    heatmaps: Annotated[
        Path | None, typer.Option(help="Write a heatmap of each photo into this folder.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(help="Write an HTML gallery of the 500 most urgent photos.")
    ] = None,
    model: Annotated[
        Path | None, typer.Option(help="Use this model file, not the built-in one.")
    ] = None,
    from_file: Annotated[
        typer.FileBinaryRead | None,
        typer.Option(
            help="Also screen the paths in this file, one to a line. - is standard input."
        ),
    ] = None,
) -> None:
    """Check photos for signs of LSD and FMD.

    Exits with 0 if every photo was read, 1 if some were not, and 2 if the run could not be done.
    """
    if output == Path("-"):
        output, form = None, form or Format.CSV
    if output and form and form != result_files.format_of(output):
        raise OutputError(f"--format {form} does not match the name {output}")
    if form == Format.XLSX and output is None:
        raise OutputError("a workbook needs a file: add --output results.xlsx")
    job = Job(paths=_paths(paths, from_file), output=output, heatmaps=heatmaps, report=report)
    rows_to_stdout = form if output is None else None

    with until_pipe_closes(), start(job, Screener(model)) as run:
        with progress() as show:
            for done, _ in enumerate(run.screen(), 1):
                show("Screening", done, run.total)
        if run.resumed:
            say(f"Resumed an interrupted run: {counted(run.resumed, 'photo')} already screened.")
        summary = run.finish()
        if rows_to_stdout:
            rows = (result.row() for result in run.results())
            result_files.write(rows, sys.stdout.buffer, rows_to_stdout)
            sys.stdout.flush()
        screen_display.show(err if rows_to_stdout else out, run, summary)

    for name, path in (("Results", output), ("Heatmaps", heatmaps), ("Gallery", report)):
        if path is not None:
            say(f"{name}: {path}")
    if run.total > screen_display.FEW and not (output or form):
        say("For a row on every photo, add --output results.csv")
    if summary.counts[Finding.ERROR]:
        raise typer.Exit(EXIT_SOME_UNREADABLE)


def _paths(given: list[str] | None, from_file: typer.FileBinaryRead | None) -> list[str]:
    paths = given or []
    missing = [path for path in paths if not os.path.lexists(path)]
    if from_file is not None:
        return paths + listed_paths(from_file.read(MAX_LIST_BYTES + 1), from_file.name)
    if not paths:
        raise InputError("name a photo or a folder, as in: herdlens screen photos/")
    if missing == paths:
        raise InputError(f"there is no file or folder {missing[0]}")
    return paths
