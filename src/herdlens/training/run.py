"""One network's run: train, quantise, calibrate, write the model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import torch
from numpy.typing import NDArray

from herdlens.dataset import synthetic
from herdlens.screening.findings import DISEASES, Finding
from herdlens.screening.metadata import Card, Label, Metadata, Thresholds
from herdlens.screening.model import Model
from herdlens.training import layers
from herdlens.training.adaptation import KEPT, Adapted, network_for
from herdlens.training.calibration import calibrate
from herdlens.training.configuration import BUILT_IN, Recipe
from herdlens.training.curves import write_curves
from herdlens.training.finishing import findings_given, logits_of
from herdlens.training.model_file import network_graph, write_model
from herdlens.training.preparation import Split
from herdlens.training.run_folder import MODEL, claim
from herdlens.training.trainer import Context, fit_averaged

_ENOUGH_TO_CALIBRATE = 30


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
    if kept and (dropped := [d for d in DISEASES if all(c.finding != d for c in classes)]):
        names = " or ".join(disease.upper() for disease in dropped)
        context.say(
            f"With no photos of {names}, the model will not name it: its signs will come out as "
            "other-condition."
        )
    if isinstance(network, Adapted):
        network.eval().remember(train, classes)
    passes = fit_averaged(network, classes, train, val, folder, context)

    def finish() -> None:
        write_curves(passes, folder)
        context.say(f"Quantising, and calibrating on {len(val):,} photos.")
        graph = network_graph(network, recipe.input_size)
        logits = logits_of(graph, val, recipe.input_size, context.on_progress)
        epochs = " + ".join(str(len(epochs)) for epochs in passes)
        about = f"{recipe.backbone}, epochs: {epochs}"
        if recipe.backbone == BUILT_IN:
            before = Model().metadata
            thresholds = _adapted_thresholds(logits, split, classes, recipe, before, context)
        else:
            before = None
            thresholds = calibrate(logits, [p.label for p in val], classes, recipe.targets)
        finished = Finished(graph, logits, classes, thresholds, about, before)
        write_finished(finished, split, recipe, folder, context)

    team.lead(finish)


@dataclass(frozen=True)
class Finished:
    """A trained and calibrated network."""

    graph: onnx.ModelProto
    val_logits: NDArray[np.float32]
    classes: Sequence[Label]
    thresholds: Thresholds
    description: str
    #: The model that it was adapted from, whose photos it has in effect seen too.
    parent: Metadata | None = None


def write_finished(
    network: Finished, split: Split, recipe: Recipe, folder: Path, context: Context
) -> None:
    """Write the model file, which marks a run as finished."""
    val, train = split.part("val"), split.part("train")
    classes, thresholds, description = network.classes, network.thresholds, network.description
    validation = findings_given(network.val_logits, val, classes, recipe.input_size, thresholds)
    if made := sum(synthetic.is_marked(photo.metadata) for photo in train):
        description += f"; {made:,} of its training photos are synthetic"
    metadata = Metadata(
        name=recipe.name,
        input_size=recipe.input_size,
        classes=tuple(classes),
        thresholds=thresholds,
        card=Card(
            description=f"{description}.",
            training_photos=dict(Counter(photo.label.name for photo in train)),
            validation=validation,
        ),
        training_hashes=split.hashes(
            "train", network.parent.training_hashes if network.parent else ""
        ),
        calibration_hashes=split.hashes("val"),
    )
    write_model(network.graph, metadata, folder / MODEL)
    for truth, counts in validation.items():
        context.say(
            f"  {truth} photos came out: " + ", ".join(f"{n} {f}" for f, n in counts.items())
        )


def _adapted_thresholds(
    logits: NDArray[np.float32],
    split: Split,
    classes: Sequence[Label],
    recipe: Recipe,
    built_in: Metadata,
    context: Context,
) -> Thresholds:
    """A few easy photos must not make the model bolder than the built-in one."""
    val = split.part("val")
    new = ~split.among(val, built_in.training_hashes)
    if not new.all():
        context.say(
            f"The built-in model was trained on {(~new).sum():,} of the val photos. They set no "
            "threshold, and they flatter the counts below."
        )
    truth = [photo.label for photo, is_new in zip(val, new, strict=True) if is_new]
    sick = sum(label.finding in DISEASES for label in truth)
    healthy = sum(label.finding == Finding.NO_SIGNS for label in truth)
    if min(sick, healthy) < _ENOUGH_TO_CALIBRATE:
        context.say(
            f"The built-in thresholds stay: new ones need {_ENOUGH_TO_CALIBRATE} diseased and "
            f"{_ENOUGH_TO_CALIBRATE} healthy val photos."
        )
        return built_in.thresholds
    return calibrate(logits[new], truth, classes, recipe.targets, built_in.thresholds.temperature)
