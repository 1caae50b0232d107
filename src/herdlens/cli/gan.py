"""`herdlens gan`."""

from pathlib import Path
from typing import Annotated, TypeAlias

import typer

from herdlens.cli.collection_options import Labels, Sources, open_collections
from herdlens.cli.terminal import needs_extra, progress, say
from herdlens.cli.train import Cpu, Task, training_context
from herdlens.files.plural import counted

app = typer.Typer(no_args_is_help=True, help="Draw synthetic pictures of disease to train on.")

Folder: TypeAlias = Annotated[Path, typer.Argument(metavar="GAN", help="The GAN's folder.")]


@app.command()
def train(
    sources: Sources,
    output: Annotated[Path, typer.Option("--output", "-o", help="The GAN's folder.")],
    epochs: Annotated[int | None, typer.Option(min=1, help="By default the paper's 500.")] = None,
    task: Task = None,
    seed: Annotated[int | None, typer.Option(min=0)] = None,
    cpu: Cpu = False,
    label: Labels = None,
) -> None:
    """Train the conditional GAN on the diseased train photos. The same command resumes."""
    with needs_extra("train"):
        from herdlens.training.config.settings import overlay
        from herdlens.training.gan.trainer import GanSettings, train_gan

    flags = {"epochs": epochs, "task": task, "seed": seed}
    settings = overlay(GanSettings(), {k: value for k, value in flags.items() if value is not None})
    photos = open_collections(sources, label).photos
    with training_context(cpu=cpu, alone=True) as context:
        train_gan(photos, settings, output, context)
    say(f"Next: herdlens gan generate {output}")


@app.command()
def generate(
    folder: Folder,
    count: Annotated[int, typer.Option(min=1, max=5000, help="Pictures of each class.")] = 500,
    seed: Annotated[int, typer.Option(min=0, help="Another seed draws other pictures.")] = 0,
) -> None:
    """Draw pictures of each class, and write a page on which to review them."""
    with needs_extra("train"):
        from herdlens.training.gan import candidates

    with progress() as show:
        drawn = candidates.generate(folder, count, seed, show)
    copies = sum(candidate.copy for candidate in drawn)
    say(f"Drew {counted(len(drawn), 'picture')}. Flagged as copies of a photo: {copies:,}.")
    say(f"Review them on {folder / candidates.PAGE}")


@app.command()
def accept(
    folder: Folder,
    decisions: Annotated[Path, typer.Argument(help="The file that the review page saved.")],
) -> None:
    """Apply a review. Only accepted pictures can be trained on."""
    with needs_extra("train"):
        from herdlens.training.gan.candidates import apply_decisions

    counts = apply_decisions(folder, decisions)
    say(f"Accepted {counts['accept']:,} and rejected {counts['reject']:,}.")
    say(f"To use them, add to herdlens train: --synthetic {folder}")
