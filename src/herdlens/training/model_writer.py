"""The last step of every run: a calibrated network, written as a model file with its card."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from torch import nn

from herdlens.dataset import synthetic
from herdlens.dataset.collection import Photo
from herdlens.files.plural import counted
from herdlens.screening.findings import DISEASE_INFO
from herdlens.screening.metadata import Card, Label, Metadata, Thresholds
from herdlens.training.config.schema import CalibrationTargets, EnsembleRecipe, Recipe
from herdlens.training.data.split import Split
from herdlens.training.engine.calibration import calibrate
from herdlens.training.engine.context import Context
from herdlens.training.engine.onnx_inference import confusion_counts, onnx_logits
from herdlens.training.export.model_file import write_model
from herdlens.training.export.onnx_graph import export_network
from herdlens.training.run_folder import MODEL


@dataclass(frozen=True, kw_only=True)
class CalibratedNetwork:
    """A trained network's graph, and its thresholds."""

    graph: onnx.ModelProto
    input_size: int
    classes: Sequence[Label]
    #: The photos that set the thresholds, and their logits.
    photos: Sequence[Photo]
    logits: NDArray[np.float32]
    thresholds: Thresholds
    #: The model that it was adapted from, whose photos it has in effect seen too.
    parent: Metadata | None = None


def score_on_val(
    network: nn.Module,
    classes: Sequence[Label],
    input_size: int,
    val: Sequence[Photo],
    targets: CalibrationTargets,
    context: Context,
) -> CalibratedNetwork:
    """Quantise a network, and calibrate it as it will run."""
    context.log(f"Quantising, and calibrating on {len(val):,} photos.")
    graph = export_network(network, input_size)
    logits = onnx_logits(graph, val, input_size, context.on_progress)
    return CalibratedNetwork(
        graph=graph,
        input_size=input_size,
        classes=classes,
        photos=val,
        logits=logits,
        thresholds=calibrate(logits, [photo.label for photo in val], classes, targets),
    )


def training_photos(recipe: Recipe | EnsembleRecipe, split: Split) -> list[Photo]:
    """The photos that a recipe's network learns from."""
    cross_fit = isinstance(recipe, Recipe) and recipe.cross_fit
    return split.part("train") + (split.part("val") if cross_fit else [])


def write_run_model(
    network: CalibratedNetwork,
    recipe: Recipe | EnsembleRecipe,
    split: Split,
    folder: Path,
    context: Context,
) -> None:
    """Write the model file, which marks a run as finished."""
    train, classes, size = training_photos(recipe, split), network.classes, network.input_size
    validation = confusion_counts(network.logits, network.photos, classes, size, network.thresholds)
    inherited = network.parent.training_hashes if network.parent else ""
    metadata = Metadata(
        name=recipe.name,
        input_size=size,
        classes=tuple(classes),
        thresholds=network.thresholds,
        card=Card(
            description=_description(network, recipe, train),
            training_photos=dict(Counter(photo.label.name for photo in train)),
            validation=validation,
        ),
        training_hashes=split.hashes(train, inherited),
        calibration_hashes=split.hashes(network.photos),
    )
    write_model(network.graph, metadata, folder / MODEL)
    for truth, counts in validation.items():
        context.log(
            f"  {truth} photos came out: " + ", ".join(f"{n} {f}" for f, n in counts.items())
        )


def _description(
    network: CalibratedNetwork, recipe: Recipe | EnsembleRecipe, train: Sequence[Photo]
) -> str:
    """What a keeper or a vet is told. The run's `run.json` has the architecture and schedule."""
    covered = {label.finding for label in network.classes}
    diseases = [info.name for disease, info in DISEASE_INFO.items() if disease in covered]
    signs = " and ".join(name[0].lower() + name[1:] for name in diseases) or "illness"
    if network.parent:
        made = "It is the built-in model, adapted with"
    elif isinstance(recipe, Recipe):
        made = "It is a neural network that learned from"
    else:
        made = f"It joins {len(recipe.members)} neural networks that learned from"
    text = f"This model looks for signs of {signs} in cattle. {made} {counted(len(train), 'photo')}"
    if generated := sum(synthetic.is_marked(photo.metadata) for photo in train):
        text += f"; {generated:,} of its training photos are synthetic"
    return f"{text}."
