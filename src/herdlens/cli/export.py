"""`herdlens export`."""

import importlib
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from herdlens.cli.terminal import needs_extra, out, say, show_table
from herdlens.cli.train import Cpu, training_context
from herdlens.errors import InputError
from herdlens.files.plural import counted
from herdlens.training.config.schema import BUILT_IN
from herdlens.training.deployment.formats import Format

if TYPE_CHECKING:
    from herdlens.training.deployment.exporter import Exported


def export(
    run: Annotated[
        str, typer.Argument(metavar="RUN", help=f"The folder of a training run, or {BUILT_IN}.")
    ],
    form: Annotated[
        Format, typer.Option("--format", help="ONNX, ExecuTorch's pte, or a kit for native apps.")
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The .onnx, .pte or .zip to write.")
    ],
    prune: Annotated[
        float, typer.Option(help="Remove this share of channels, such as 0.4, and retrain.")
    ] = 0,
    epochs: Annotated[int, typer.Option(min=1, max=10_000, help="Epochs after pruning.")] = 3,
    photos: Annotated[
        list[Path] | None, typer.Option(help="Check on these, not on val photos or drawings.")
    ] = None,
    count: Annotated[int, typer.Option(min=1, max=5000, help="Photos to check on.")] = 100,
    figures: Annotated[Path | None, typer.Option(help="Write the check to this .json.")] = None,
    cpu: Cpu = False,
) -> None:
    """Export a run's model or the built-in one, and check the export against it."""
    if not 0 <= prune <= 0.9:
        raise InputError(f"--prune {prune:g} must lie between 0 and 0.9: 40% is 0.4")
    if form is Format.PTE:
        logging.disable(logging.WARNING)  # ExecuTorch's imports warn of their own internals.
        with needs_extra("mobile"):
            importlib.import_module("herdlens.training.deployment.pte")
    with needs_extra("train"):
        from herdlens.files.json_reports import check_outputs, write_json
        from herdlens.training.deployment import exporter as exporting
        from herdlens.training.run_folder import Run

    check_outputs(exporting.KIND, figures, None)
    request = exporting.Request(
        format=form, output=output, prune=prune, epochs=epochs, photos=photos or (), count=count
    )
    with training_context(cpu=cpu, alone=True) as context:
        exported = exporting.export(None if run == BUILT_IN else Run(Path(run)), request, context)
    if figures is not None:
        write_json(figures, exporting.KIND, exported)
    _show(exported)
    if cleared := exported.checks[exporting.EXPORT].newly_cleared:
        say(
            f"The export clears {counted(cleared, 'sick photo')} that its source does not.",
            "yellow",
        )
    if exported.drawn:
        say("To check it on real photos, add --photos.")
    say(f"Export: {output}")


def _show(exported: "Exported") -> None:
    pictures = counted(exported.photos, "drawn picture" if exported.drawn else "photo")
    out.print(f"On {pictures}, against the source:")
    checks = exported.checks.values()
    rows = [
        ["Same finding", *(f"{c.same_finding / exported.photos:.1%}" for c in checks)],
        ["Sick, newly cleared", *(str(c.newly_cleared) for c in checks)],
        ["Mean change in probability", *(f"{c.mean_difference:.4f}" for c in checks)],
        ["Greatest change", *(f"{c.greatest_difference:.4f}" for c in checks)],
        ["Errors", *("no labels" if c.errors is None else str(c.errors) for c in checks)],
        ["Size, MB", *(f"{c.megabytes:.1f}" for c in checks)],
        ["Latency, ms", *(f"{c.milliseconds:.1f}" for c in checks)],
    ]
    show_table(["", *(name[0].upper() + name[1:] for name in exported.checks)], rows)
