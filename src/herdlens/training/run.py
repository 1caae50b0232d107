"""One network's run: train, quantise, calibrate, write the model."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from herdlens.dataset.collection import Photo
from herdlens.screening.findings import DISEASES, Finding
from herdlens.screening.metadata import Label, Metadata, Thresholds
from herdlens.training.config.recipes import teacher_of
from herdlens.training.config.schema import BUILT_IN, Recipe
from herdlens.training.data.images import evenly_spaced
from herdlens.training.data.loaders import EvalLoader
from herdlens.training.data.split import Split
from herdlens.training.engine import distillation
from herdlens.training.engine.calibration import calibrate
from herdlens.training.engine.context import Context
from herdlens.training.engine.learning_curves import write_curves
from herdlens.training.engine.out_of_fold import out_of_fold_logits
from herdlens.training.engine.trainer import fit_averaged
from herdlens.training.export.onnx_graph import export_network
from herdlens.training.model_writer import (
    CalibratedNetwork,
    score_on_val,
    training_photos,
    write_run_model,
)
from herdlens.training.models import param_groups
from herdlens.training.models.adapter import KEPT, AdaptedNetwork, create_network
from herdlens.training.models.network import Network
from herdlens.training.run_folder import MODEL, TEACHER, cross_fit_folds, record_run

_ENOUGH_TO_CALIBRATE = 30
_CENTROID_PHOTOS = 50  # Of a class: enough to place its mean embedding.
_CURVE_PHOTOS = 100  # Of a fold's photos, for the learning curves. All are scored once, at the end.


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
    train, folds = training_photos(recipe, split), cross_fit_folds(recipe, split)
    passes = [(f.part("train"), evenly_spaced(f.part("val"), _CURVE_PHOTOS)) for f in folds]
    passes = passes or [(train, split.part("val"))] * recipe.passes
    dist.run_on_main(lambda: record_run(folder, recipe, split))
    teacher = None
    if recipe.distillation.teacher:
        teacher = _teacher_outputs(recipe, split, folder / TEACHER, context)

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
        fit_centroids(network.eval(), train, classes)
    curves = fit_averaged(network, classes, passes, folder, context, teacher)

    def finish() -> None:
        write_curves(curves, folder)
        if folds:
            calibrated = _on_folds(network, classes, folds, folder, context)
        else:
            calibrated = _on_val(network, classes, split, context)
        write_run_model(calibrated, recipe, split, folder, context)

    dist.run_on_main(finish)


def _teacher_outputs(
    student: Recipe, split: Split, folder: Path, context: Context
) -> distillation.TeacherOutputs:
    """Train the student's teacher, unless its outputs are stored already."""
    path, classes, train = folder / distillation.OUTPUTS, split.classes(), split.part("train")
    if not context.dist.run_on_main(path.exists):
        context.log(f"Training the teacher, {student.distillation.teacher}.")
        torch.manual_seed(student.seed % 2**63)
        teacher = Network(teacher_of(student), len(classes))
        passes = [(train, evenly_spaced(split.part("val"), _CURVE_PHOTOS))]
        fit_averaged(teacher, classes, passes, folder, context)
        context.dist.run_on_main(
            lambda: distillation.store_outputs(teacher, train, classes, path, context)
        )
    return context.dist.run_on_main(lambda: distillation.load_outputs(path))


def fit_centroids(
    network: AdaptedNetwork, photos: Sequence[Photo], classes: Sequence[Label]
) -> None:
    for index in network.corrected.nonzero().flatten().tolist():
        own = [photo for photo in photos if photo.label == classes[index]]
        loader = EvalLoader(own[:: math.ceil(len(own) / _CENTROID_PHOTOS)], classes, network.recipe)
        network.fit_centroid(index, (loader[number].photos for number in range(len(loader))))


def _on_val(
    network: Network, classes: Sequence[Label], split: Split, context: Context
) -> CalibratedNetwork:
    recipe, val = network.recipe, split.part("val")
    scored = score_on_val(network, classes, recipe.input_size, val, recipe.targets, context)
    if not isinstance(network, AdaptedNetwork):
        return scored
    parent = network.parent
    thresholds = _adapted_thresholds(scored.logits, split, classes, recipe, parent, context)
    return replace(scored, thresholds=thresholds, parent=parent)


def _on_folds(
    network: Network,
    classes: Sequence[Label],
    folds: Sequence[Split],
    folder: Path,
    context: Context,
) -> CalibratedNetwork:
    recipe, held_out = network.recipe, [fold.part("val") for fold in folds]
    photos = [photo for fold in held_out for photo in fold]
    context.log(f"Calibrating on {len(photos):,} photos, each by the pass that never saw it.")
    logits = out_of_fold_logits(network, classes, held_out, folder, context)
    return CalibratedNetwork(
        graph=export_network(network, recipe.input_size),
        input_size=recipe.input_size,
        classes=classes,
        photos=photos,
        logits=logits,
        thresholds=calibrate(logits, [photo.label for photo in photos], classes, recipe.targets),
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
