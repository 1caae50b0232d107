"""One network's run: train, quantise, calibrate, write the model."""

import math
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
from herdlens.training.config.schema import BUILT_IN, Recipe
from herdlens.training.data.images import evenly_spaced
from herdlens.training.data.loaders import EvalLoader
from herdlens.training.data.split import Split
from herdlens.training.engine.calibration import calibrate
from herdlens.training.engine.context import Context
from herdlens.training.engine.learning_curves import write_curves
from herdlens.training.engine.onnx_inference import confusion_counts, onnx_logits
from herdlens.training.engine.out_of_fold import out_of_fold_logits
from herdlens.training.engine.trainer import fit_averaged
from herdlens.training.export.model_file import export_network, write_model
from herdlens.training.models import param_groups
from herdlens.training.models.adapter import KEPT, AdaptedNetwork, create_network
from herdlens.training.models.network import Network
from herdlens.training.run_folder import MODEL, record_run

_ENOUGH_TO_CALIBRATE = 30
_CENTROID_PHOTOS = 50  # Of a class: enough to place its mean embedding.
_CURVE_PHOTOS = 100  # Of a fold's photos, for the learning curves. All are scored once, at the end.


@dataclass(frozen=True, kw_only=True)
class CalibratedNetwork:
    """A trained and calibrated network."""

    graph: onnx.ModelProto
    classes: Sequence[Label]
    #: The photos that it learned from, and those that set its thresholds, with their logits.
    train_photos: Sequence[Photo]
    calibration_photos: Sequence[Photo]
    logits: NDArray[np.float32]
    thresholds: Thresholds
    #: The model that it was adapted from, whose photos it has in effect seen too.
    parent: Metadata | None = None


def train_network(split: Split, recipe: Recipe, folder: Path, context: Context) -> None:
    """Train and calibrate, unless the folder has this run finished."""
    dist, trained_classes = context.dist, split.classes()
    if dist.run_on_main((folder / MODEL).exists):
        dist.run_on_main(lambda: record_run(folder, recipe, split))
        context.log(f"The run in {folder} is already finished.")
        return
    kept = KEPT if recipe.backbone == BUILT_IN else ()
    classes = tuple(sorted({*trained_classes, *kept}, key=lambda label: label.name))
    torch.manual_seed(recipe.seed % 2**63)
    network = create_network(recipe, classes, trained_classes)
    train, folds = split.part("train"), []
    passes = [(train, split.part("val"))] * recipe.passes
    if recipe.cross_fit:
        train, folds = (
            train + split.part("val"),
            split.cross_validation_splits(recipe.passes, recipe.seed),
        )
        passes = [
            (fold.part("train"), evenly_spaced(fold.part("val"), _CURVE_PHOTOS)) for fold in folds
        ]
    dist.run_on_main(lambda: record_run(folder, recipe, split))

    place = dist.device.type + (f" in {dist.world_size} processes" if dist.world_size > 1 else "")
    context.log(
        f"Training {recipe.name} on {len(train):,} photos of {len(trained_classes)} classes, "
        f"on {place}."
    )
    context.log(param_groups.summary(network))
    if kept and (dropped := [d for d in DISEASES if all(c.finding != d for c in classes)]):
        names = " or ".join(disease.upper() for disease in dropped)
        context.log(
            f"With no photos of {names}, the model will not name it: its signs will come out as "
            "other-condition."
        )
    if isinstance(network, AdaptedNetwork):
        _fit_centroids(network.eval(), train, classes)
    curves = fit_averaged(network, classes, passes, folder, context)

    def finish() -> None:
        write_curves(curves, folder)
        if folds:
            held_out = [fold.part("val") for fold in folds]
            finished = _on_folds(network, classes, train, held_out, folder, context)
        else:
            finished = _on_val(network, classes, split, context)
        about = f"{recipe.backbone}, epochs: {' + '.join(str(len(each)) for each in curves)}"
        write_run_model(finished, about, split, recipe, folder, context)

    dist.run_on_main(finish)


def write_run_model(
    network: CalibratedNetwork,
    about: str,
    split: Split,
    recipe: Recipe,
    folder: Path,
    context: Context,
) -> None:
    """Write the model file, which marks a run as finished."""
    classes, thresholds, size = network.classes, network.thresholds, recipe.input_size
    validation = confusion_counts(
        network.logits, network.calibration_photos, classes, size, thresholds
    )
    if made := sum(synthetic.is_marked(photo.metadata) for photo in network.train_photos):
        about += f"; {made:,} of its training photos are synthetic"
    inherited = network.parent.training_hashes if network.parent else ""
    metadata = Metadata(
        name=recipe.name,
        input_size=size,
        classes=tuple(classes),
        thresholds=thresholds,
        card=Card(
            description=f"{about}.",
            training_photos=dict(Counter(photo.label.name for photo in network.train_photos)),
            validation=validation,
        ),
        training_hashes=split.hashes(network.train_photos, inherited),
        calibration_hashes=split.hashes(network.calibration_photos),
    )
    write_model(network.graph, metadata, folder / MODEL)
    for truth, counts in validation.items():
        context.log(
            f"  {truth} photos came out: " + ", ".join(f"{n} {f}" for f, n in counts.items())
        )


def _fit_centroids(
    network: AdaptedNetwork, photos: Sequence[Photo], classes: Sequence[Label]
) -> None:
    for index in network.corrected.nonzero().flatten().tolist():
        own = [photo for photo in photos if photo.label == classes[index]]
        loader = EvalLoader(own[:: math.ceil(len(own) / _CENTROID_PHOTOS)], classes, network.recipe)
        network.fit_centroid(index, (loader[number][0] for number in range(len(loader))))


def _on_val(
    network: Network, classes: Sequence[Label], split: Split, context: Context
) -> CalibratedNetwork:
    recipe, val = network.recipe, split.part("val")
    context.log(f"Quantising, and calibrating on {len(val):,} photos.")
    graph = export_network(network, recipe.input_size)
    logits = onnx_logits(graph, val, recipe.input_size, context.on_progress)
    parent = Model().metadata if recipe.backbone == BUILT_IN else None
    if parent:
        thresholds = _adapted_thresholds(logits, split, classes, recipe, parent, context)
    else:
        thresholds = calibrate(logits, [photo.label for photo in val], classes, recipe.targets)
    return CalibratedNetwork(
        graph=graph,
        classes=classes,
        train_photos=split.part("train"),
        calibration_photos=val,
        logits=logits,
        thresholds=thresholds,
        parent=parent,
    )


def _on_folds(
    network: Network,
    classes: Sequence[Label],
    train_photos: Sequence[Photo],
    folds: Sequence[Sequence[Photo]],
    folder: Path,
    context: Context,
) -> CalibratedNetwork:
    recipe, calibration_photos = network.recipe, [photo for fold in folds for photo in fold]
    context.log(
        f"Calibrating on {len(calibration_photos):,} photos, each by the pass that never saw it."
    )
    logits = out_of_fold_logits(network, classes, folds, folder, context)
    return CalibratedNetwork(
        graph=export_network(network, recipe.input_size),
        classes=classes,
        train_photos=train_photos,
        calibration_photos=calibration_photos,
        logits=logits,
        thresholds=calibrate(
            logits, [photo.label for photo in calibration_photos], classes, recipe.targets
        ),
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
        context.log(
            f"The built-in model was trained on {(~new).sum():,} of the val photos. They set no "
            "threshold, and they flatter the counts below."
        )
    truth = [photo.label for photo, is_new in zip(val, new, strict=True) if is_new]
    sick = sum(label.finding in DISEASES for label in truth)
    healthy = sum(label.finding == Finding.NO_SIGNS for label in truth)
    if min(sick, healthy) < _ENOUGH_TO_CALIBRATE:
        context.log(
            f"The built-in thresholds stay: new ones need {_ENOUGH_TO_CALIBRATE} diseased and "
            f"{_ENOUGH_TO_CALIBRATE} healthy val photos."
        )
        return built_in.thresholds
    return calibrate(logits[new], truth, classes, recipe.targets, built_in.thresholds.temperature)
