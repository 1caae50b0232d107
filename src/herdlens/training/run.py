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
from herdlens.dataset.collection import Photo
from herdlens.screening.findings import DISEASES, Finding
from herdlens.screening.metadata import Card, Label, Metadata, Thresholds
from herdlens.screening.model import Model
from herdlens.training import layers
from herdlens.training.adaptation import KEPT, Adapted, network_for
from herdlens.training.calibration import calibrate
from herdlens.training.configuration import BUILT_IN, Recipe
from herdlens.training.cross_fitting import held_out_logits
from herdlens.training.curves import write_curves
from herdlens.training.decoding import spread
from herdlens.training.finishing import findings_given, logits_of
from herdlens.training.model_file import network_graph, write_model
from herdlens.training.network import Network
from herdlens.training.preparation import Split
from herdlens.training.run_folder import MODEL, claim
from herdlens.training.trainer import Context, fit_averaged

_ENOUGH_TO_CALIBRATE = 30
_WATCHED = 100  # Of a fold's photos, for the learning curves. All are scored once, at the end.


@dataclass(frozen=True, kw_only=True)
class Finished:
    """A trained and calibrated network."""

    graph: onnx.ModelProto
    classes: Sequence[Label]
    #: The photos that it learned from, and those that set its thresholds, with their logits.
    taught: Sequence[Photo]
    judged: Sequence[Photo]
    logits: NDArray[np.float32]
    thresholds: Thresholds
    #: The model that it was adapted from, whose photos it has in effect seen too.
    parent: Metadata | None = None


def train_network(split: Split, recipe: Recipe, folder: Path, context: Context) -> None:
    """Train and calibrate, unless the folder has this run finished."""
    team, taught = context.team, split.classes()
    if team.lead((folder / MODEL).exists):
        team.lead(lambda: claim(folder, recipe, split))
        context.say(f"The run in {folder} is already finished.")
        return
    kept = KEPT if recipe.backbone == BUILT_IN else ()
    classes = tuple(sorted({*taught, *kept}, key=lambda label: label.name))
    torch.manual_seed(recipe.seed % 2**63)
    network = network_for(recipe, classes, taught)
    train, folds = split.part("train"), []
    passes = [(train, split.part("val"))] * recipe.passes
    if recipe.cross_fit:
        train, folds = train + split.part("val"), split.crossed(recipe.passes, recipe.seed)
        passes = [(fold.part("train"), spread(fold.part("val"), _WATCHED)) for fold in folds]
    team.lead(lambda: claim(folder, recipe, split))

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
    curves = fit_averaged(network, classes, passes, folder, context)

    def finish() -> None:
        write_curves(curves, folder)
        if folds:
            held_out = [fold.part("val") for fold in folds]
            finished = _on_folds(network, classes, train, held_out, folder, context)
        else:
            finished = _on_val(network, classes, split, context)
        about = f"{recipe.backbone}, epochs: {' + '.join(str(len(each)) for each in curves)}"
        write_finished(finished, about, split, recipe, folder, context)

    team.lead(finish)


def write_finished(
    network: Finished, about: str, split: Split, recipe: Recipe, folder: Path, context: Context
) -> None:
    """Write the model file, which marks a run as finished."""
    classes, thresholds, size = network.classes, network.thresholds, recipe.input_size
    validation = findings_given(network.logits, network.judged, classes, size, thresholds)
    if made := sum(synthetic.is_marked(photo.metadata) for photo in network.taught):
        about += f"; {made:,} of its training photos are synthetic"
    inherited = network.parent.training_hashes if network.parent else ""
    metadata = Metadata(
        name=recipe.name,
        input_size=size,
        classes=tuple(classes),
        thresholds=thresholds,
        card=Card(
            description=f"{about}.",
            training_photos=dict(Counter(photo.label.name for photo in network.taught)),
            validation=validation,
        ),
        training_hashes=split.hashes(network.taught, inherited),
        calibration_hashes=split.hashes(network.judged),
    )
    write_model(network.graph, metadata, folder / MODEL)
    for truth, counts in validation.items():
        context.say(
            f"  {truth} photos came out: " + ", ".join(f"{n} {f}" for f, n in counts.items())
        )


def _on_val(network: Network, classes: Sequence[Label], split: Split, context: Context) -> Finished:
    recipe, val = network.recipe, split.part("val")
    context.say(f"Quantising, and calibrating on {len(val):,} photos.")
    graph = network_graph(network, recipe.input_size)
    logits = logits_of(graph, val, recipe.input_size, context.on_progress)
    parent = Model().metadata if recipe.backbone == BUILT_IN else None
    if parent:
        thresholds = _adapted_thresholds(logits, split, classes, recipe, parent, context)
    else:
        thresholds = calibrate(logits, [photo.label for photo in val], classes, recipe.targets)
    return Finished(
        graph=graph,
        classes=classes,
        taught=split.part("train"),
        judged=val,
        logits=logits,
        thresholds=thresholds,
        parent=parent,
    )


def _on_folds(
    network: Network,
    classes: Sequence[Label],
    taught: Sequence[Photo],
    folds: Sequence[Sequence[Photo]],
    folder: Path,
    context: Context,
) -> Finished:
    recipe, judged = network.recipe, [photo for fold in folds for photo in fold]
    context.say(f"Calibrating on {len(judged):,} photos, each by the pass that never saw it.")
    logits = held_out_logits(network, classes, folds, folder, context)
    return Finished(
        graph=network_graph(network, recipe.input_size),
        classes=classes,
        taught=taught,
        judged=judged,
        logits=logits,
        thresholds=calibrate(logits, [photo.label for photo in judged], classes, recipe.targets),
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
