"""`herdlens train`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeAlias

import typer

from herdlens.cli.collection_options import Labels, Sources, open_collections
from herdlens.cli.terminal import needs_extra, out, progress, say, show_table
from herdlens.training.config.recipes import RECIPES
from herdlens.training.config.schema import EnsembleRecipe

if TYPE_CHECKING:
    from herdlens.training.engine.context import Context
    from herdlens.training.run_summary import Summary

Task: TypeAlias = Annotated[
    str | None,
    typer.Option(help="all, or a paper's own classes and split ratios: paper-a or paper-b."),
]
Cpu: TypeAlias = Annotated[bool, typer.Option("--cpu", help="Train on the CPU, even with a GPU.")]


def train(
    sources: Sources,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The run's folder. It gets model.onnx.")
    ],
    recipe: Annotated[
        str | None, typer.Option(help=f"One of: {', '.join(RECIPES)}. By default adapt.")
    ] = None,
    backbone: Annotated[str | None, typer.Option(help="Fine-tune this timm model.")] = None,
    task: Task = None,
    epochs: Annotated[int | None, typer.Option(help="Override the recipe's epochs.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Override the recipe's seed.")] = None,
    settings_file: Annotated[
        Path | None, typer.Option("--settings", help="A TOML file of settings. Flags override it.")
    ] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Override any setting. Repeatable."),
    ] = None,
    seeds: Annotated[
        int | None, typer.Option(min=2, max=100, help="Repeat with this many seeds.")
    ] = None,
    folds: Annotated[
        int | None, typer.Option(min=2, max=100, help="Cross-validate over train and val.")
    ] = None,
    hold_out: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN", help="Keep each value of it, such as a source, in one fold."
        ),
    ] = None,
    reuse: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="RUN", help="A finished member of an ensemble or cascade. Repeatable."
        ),
    ] = None,
    synthetic: Annotated[
        Path | None, typer.Option(metavar="GAN", help="Add this GAN's accepted pictures to train.")
    ] = None,
    cpu: Cpu = False,
    label: Labels = None,
) -> None:
    """Train, calibrate and export a model. The same command again resumes a stopped run."""
    with needs_extra("train"):
        from herdlens.training.config import settings

    flags = {
        "recipe": recipe,
        "backbone": backbone,
        "task": task,
        "epochs": epochs,
        "seed": seed,
        "hold_out": hold_out,
    }
    resolved = settings.resolve(
        [
            *([settings.from_file(settings_file)] if settings_file else []),
            settings.from_flags(assignments or ()),
            *(
                (f"--{key.replace('_', '-')}", {key: value})
                for key, value in flags.items()
                if value is not None
            ),
        ]
    )
    with needs_extra("train"):
        from herdlens.training import job
        from herdlens.training.run_folder import ENSEMBLE, MODEL

    asked = job.Job(
        recipe=resolved,
        folder=output,
        seeds=seeds,
        folds=folds,
        reuse=reuse or (),
        synthetic=synthetic,
    )
    with training_context(cpu=cpu) as context:
        photos = open_collections(sources, label, quiet=not context.dist.is_main).photos
        summary = job.train(photos, asked, context)
    if not context.dist.is_main:
        return
    if summary:
        _show_summary(summary)
        return
    if isinstance(resolved, EnsembleRecipe) and resolved.kind == "mean":
        _show_ablation(output / ENSEMBLE)
    say(f"Model: {output / MODEL}")


@contextmanager
def training_context(*, cpu: bool, alone: bool = False) -> Iterator["Context"]:
    """Join the processes that `torchrun` started, if any. Only rank 0 prints."""
    from herdlens.training.engine.context import Context
    from herdlens.training.engine.distributed import init_distributed

    with init_distributed(cpu=cpu, alone=alone) as dist:
        if not dist.is_main:
            yield Context(dist=dist)
            return
        with progress() as show:
            yield Context(dist=dist, on_progress=show, log=say)


def _show_summary(summary: "Summary") -> None:
    out.print(f"Scored on {summary.scored_on}:")
    rows = [
        (name.replace("_", " "), *(f"{value:.1%}" for value in (each.mean, each.sd, *limits)))
        for name, each in summary.figures.items()
        for limits in [(min(each.runs.values()), max(each.runs.values()))]
    ]
    show_table(["", "Mean", "SD", "Lowest", "Highest"], rows)


def _show_ablation(path: Path) -> None:
    from herdlens.training.run_folder import read_record

    record = read_record(path)
    out.print(
        f"By class, on {record['photos']:,} {record['split']} photos. "
        f"The temperature is {record['temperature']:.2f}."
    )
    rows = [
        (
            row["name"],
            f"{row['accuracy']:.1%}",
            f"{row['log_loss']:.3f}",
            f"{row['calibration_error']:.1%}",
            f"{row['p']:.2g} ({row['tested']})" if row["tested"] else "",
        )
        for row in record["ablation"]
    ]
    show_table(["", "Accuracy", "Log loss", "Calibration error", "Corrected p"], rows)
