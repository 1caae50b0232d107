"""One network's run: train, quantise, calibrate, write the model."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from numpy.typing import NDArray

from herdlens.screening.metadata import Card, Label, Metadata
from herdlens.screening.model import Model
from herdlens.training import layers
from herdlens.training.adaptation import KEPT, network_for
from herdlens.training.configuration import BUILT_IN, Recipe
from herdlens.training.curves import write_curves
from herdlens.training.finishing import calibrated, logits_of
from herdlens.training.model_file import network_graph, write_model
from herdlens.training.preparation import Split
from herdlens.training.run_folder import MODEL, claim
from herdlens.training.trainer import Context, fit_averaged


def train_network(split: Split, recipe: Recipe, folder: Path, context: Context) -> None:
    """Train on `train` and calibrate on `val`, unless the folder has this run finished."""
    team, taught = context.team, split.classes()
    if team.lead((folder / MODEL).exists):
        team.lead(lambda: claim(folder, recipe, split))
        context.say(f"The run in {folder} is already finished.")
        return
    kept = KEPT if recipe.backbone == BUILT_IN else ()
    classes = tuple(sorted({*taught, *kept}, key=lambda label: label.name))
    torch.manual_seed(recipe.seed % 2**63)
    network = network_for(recipe, classes, taught)
    team.lead(lambda: claim(folder, recipe, split))

    train, val = split.part("train"), split.part("val")
    place = team.device.type + (f" in {team.size} processes" if team.size > 1 else "")
    context.say(
        f"Training {recipe.name} on {len(train):,} photos of {len(taught)} classes, on {place}."
    )
    context.say(layers.summary(network))
    passes = fit_averaged(network, classes, train, val, folder, context)

    def finish() -> None:
        write_curves(passes, folder)
        context.say(f"Quantising, and calibrating on {len(val):,} photos.")
        graph = network_graph(network, recipe.input_size)
        logits = logits_of(graph, val, recipe.input_size, context.on_progress)
        epochs = " + ".join(str(len(epochs)) for epochs in passes)
        about = f"{recipe.backbone}, epochs: {epochs}"
        write_calibrated(graph, logits, classes, split, recipe, about, folder, context)

    team.lead(finish)


def write_calibrated(
    graph: onnx.ModelProto,
    logits: NDArray[np.float32],
    classes: Sequence[Label],
    split: Split,
    recipe: Recipe,
    description: str,
    folder: Path,
    context: Context,
    on_temperature: Callable[[float], None] = lambda temperature: None,
) -> None:
    """Write the model file, which marks a run as finished, given its `val` photos' logits."""
    fitted = calibrated(logits, split.part("val"), classes, recipe.input_size, recipe.targets)
    on_temperature(fitted.thresholds.temperature)
    # An adapted model has also seen every photo that the built-in one saw.
    before = Model().metadata if recipe.backbone == BUILT_IN else None
    metadata = Metadata(
        name=recipe.name,
        input_size=recipe.input_size,
        classes=tuple(classes),
        thresholds=fitted.thresholds,
        card=Card(
            description=f"{description}.",
            training_photos=dict(Counter(photo.label.name for photo in split.part("train"))),
            validation=fitted.validation,
        ),
        training_hashes=split.hashes("train", before.training_hashes if before else ""),
        calibration_hashes=split.hashes("val"),
    )
    write_model(graph, metadata, folder / MODEL)
    for line in fitted.lines():
        context.say(line)
