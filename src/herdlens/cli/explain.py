"""`herdlens explain`."""

from pathlib import Path
from typing import Annotated

import typer

from herdlens.cli.terminal import EXIT_SOME_UNREADABLE, needs_extra, out, progress, say, show_table
from herdlens.errors import InputError
from herdlens.files.plural import counted
from herdlens.screening.discovery import Search
from herdlens.screening.findings import FLAGGED
from herdlens.screening.model import Model
from herdlens.training.config.schema import BUILT_IN, Recipe

_SAMPLE = 40


def explain(
    run: Annotated[
        str, typer.Argument(metavar="RUN", help=f"The folder of a training run, or {BUILT_IN}.")
    ],
    photos: Annotated[
        list[str] | None,
        typer.Argument(
            help=f"Photos or folders. By default {_SAMPLE} of the run's sick val photos."
        ),
    ] = None,
    report: Annotated[Path | None, typer.Option(help="Write an HTML page of the maps.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the deletion test to this .json.")
    ] = None,
) -> None:
    """Draw Grad-CAM or attention rollout beside the heatmap, and test them by deletion."""
    with needs_extra("train"):
        from herdlens.files.json_reports import check_outputs, write_json
        from herdlens.training.data.images import evenly_spaced
        from herdlens.training.explain import explanation as explaining
        from herdlens.training.models.built_in import load_built_in
        from herdlens.training.run_folder import Run

    check_outputs(explaining.KIND, output, report)
    paths = [Path(path) for path in Search().photos(photos or ())]
    if run != BUILT_IN:
        trained = Run(Path(run))
        model = trained.model
        network = trained.network() if isinstance(trained.recipe, Recipe) else None
        if network is None:
            say("An ensemble has only a heatmap. For Grad-CAM, explain one of its members.")
        if not photos:
            sick = [p.path for p in trained.photos("val") if p.label.finding in FLAGGED]
            paths = evenly_spaced(sick, _SAMPLE)
    elif photos:
        model, network = Model(), load_built_in()[0]
    else:
        raise InputError(f"name the photos to explain, after {BUILT_IN}")
    with progress() as show:
        found, shown = explaining.explain(model, network, paths, show)
    if output is not None:
        write_json(output, explaining.KIND, found)
    if report is not None:
        explaining.write_report(report, found, shown)

    if found.tested:
        out.print(
            f"On {counted(found.tested, 'photo')}, the probability of the condition seen falls "
            f"from {found.before:.2f} to:"
        )
        show_table(*explaining.table(found))
    else:
        out.print("No photo has a condition as its likeliest finding: there is nothing to test.")
    say(f"Maps: {report}" if report else "To see the maps, add --report maps.html")
    for line in found.unreadable:
        say(f"Left out {line}", style="yellow")
    if found.unreadable:
        raise typer.Exit(EXIT_SOME_UNREADABLE)
