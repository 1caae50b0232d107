"""`herdlens evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from herdlens.cli.collection_options import Labels, Sources, open_collections
from herdlens.cli.terminal import needs_extra, out, plain, progress, say, show_table
from herdlens.errors import InputError
from herdlens.files.plural import counted
from herdlens.screening.screener import Screener
from herdlens.training.config.schema import BUILT_IN

if TYPE_CHECKING:
    from herdlens.evaluation.tables import Cell, Table


def evaluate(
    sources: Sources,
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help=f"A model file, or {BUILT_IN}. Repeat it to compare."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write every metric to this .json.")
    ] = None,
    report: Annotated[Path | None, typer.Option(help="Write an HTML report with plots.")] = None,
    figures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write each plot here, as SVG and PDF.")
    ] = None,
    split: Annotated[
        str | None, typer.Option(help="train, val, test or all. By default test, if there is one.")
    ] = None,
    prevalence: Annotated[
        float, typer.Option(help="The share of animals that are sick, for predictive values.")
    ] = 0.05,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Also give results by this metadata. Repeatable."),
    ] = None,
    stress_photos: Annotated[
        int, typer.Option(min=0, help="Photos of each finding to try under blur, mud and so on.")
    ] = 60,
    label: Labels = None,
) -> None:
    """Measure models on labelled photos, through the same code as `screen`."""
    with needs_extra("train"):
        from herdlens.evaluation import evaluation, tables
        from herdlens.evaluation.photo_selection import select
        from herdlens.evaluation.plot_files import check_figures, write_figures
        from herdlens.evaluation.report import write_report
        from herdlens.files.json_reports import check_outputs, write_json

    if not 0 < prevalence < 1:
        raise InputError(f"--prevalence {prevalence:g} must lie between 0 and 1: 5% is 0.05")
    check_outputs("evaluation", output, report)
    if figures is not None:
        check_figures(figures)
    screeners = _screeners(model or [BUILT_IN])
    selection = select(open_collections(sources, label, quiet=True), split)
    say(f"Evaluating on {counted(len(selection.photos), 'photo')} (split: {selection.split}).")
    settings = evaluation.Settings(prevalence=prevalence, by=by or (), stress_photos=stress_photos)
    with progress() as show:
        found, predictions = evaluation.evaluate(selection, screeners, settings, show)
    if output is not None:
        write_json(output, "evaluation", found)
    if report is not None:
        write_report(report, found, predictions.held_out())
    if figures is not None:
        write_figures(figures, predictions.held_out())

    for note in found.notes:
        out.print(plain(note, "yellow"))
    for table in tables.summary_tables(found):
        _show(table, details=True)
    for result in found.models:
        if result.scores:
            screening = tables.screening_table(result.scores, prevalence)
            for table in (screening, *tables.breakdown_tables(result)):
                _show(table, details=False, model=result.name if len(found.models) > 1 else "")
    if not (output or report):
        say("For every metric with its interval, add --report report.html or --output scores.json")


def _screeners(paths: list[str]) -> dict[str, Screener]:
    """Each model under the shortest end of its path that tells it from the others."""
    from herdlens.dataset.merging import short_names

    names = short_names(map(Path, paths))
    return {name: Screener(None if str(path) == BUILT_IN else path) for path, name in names.items()}


def _show(table: "Table", *, details: bool, model: str = "") -> None:
    def text(cell: "Cell") -> str:
        if not (details and cell.detail):
            return cell.text
        if len(table.columns) == 1:
            return f"{cell.detail}  {cell.text:>6}"
        return f"{cell.text}\n{cell.detail}"  # Side by side, one line would not fit a terminal.

    out.print(plain(f"\n{table.title}{model and f': {model}'}", "bold"))
    if table.note:
        out.print(table.note)
    rows = [(name, *map(text, cells)) for name, cells in table.rows.items()]
    show_table(["", *table.columns], rows)
