"""`herdlens train`."""

import dataclasses
from pathlib import Path
from typing import Annotated

import typer

from herdlens.cli.collection import Labels, Source, open_collection
from herdlens.cli.terminal import needs_extra, progress, say
from herdlens.training.recipes import RECIPES, recipe_named


def train(
    source: Source,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The run's folder. It gets model.onnx.")
    ],
    recipe: Annotated[str, typer.Option(help=f"One of: {', '.join(RECIPES)}.")] = "dinov2",
    epochs: Annotated[int | None, typer.Option(help="Override the recipe's epochs.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Override the recipe's seed.")] = None,
    label: Labels = None,
) -> None:
    """Train, calibrate and export a model. The same command again resumes a stopped run."""
    settings = recipe_named(recipe)
    if epochs is not None:
        settings = dataclasses.replace(settings, epochs=epochs)
    if seed is not None:
        settings = dataclasses.replace(settings, seed=seed)
    with needs_extra("train"):
        from herdlens.training.run import train_model

    photos = open_collection(source, label).photos
    with progress() as show:
        model = train_model(photos, settings, output, on_progress=show, say=say)
    say(f"Model: {model}")
