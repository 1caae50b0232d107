"""Exporting a finished run, or the built-in model."""

import dataclasses
import os
import shutil
import tempfile
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

from torch import nn

from herdlens.errors import InputError, OutputError, PhotoError, TrainingError
from herdlens.files.outputs import check_replaceable, write_output
from herdlens.files.progress import no_progress
from herdlens.screening.decoding.decode import Decoded, decode
from herdlens.screening.discovery import Search
from herdlens.screening.findings import Finding
from herdlens.screening.metadata import Metadata, OutputLabels
from herdlens.screening.model import Model
from herdlens.training.config.schema import BUILT_IN
from herdlens.training.data.images import evenly_spaced, load_square
from herdlens.training.deployment.formats import Format
from herdlens.training.deployment.kit import write_kit
from herdlens.training.deployment.parity import (
    NetworkWithRules,
    Parity,
    Predictor,
    check,
    onnx_predictor,
    torch_predictor,
)
from herdlens.training.deployment.pruning import prune, recover
from herdlens.training.deployment.sample_pictures import sample_pictures
from herdlens.training.engine.calibration import calibrate
from herdlens.training.engine.context import Context
from herdlens.training.engine.onnx_inference import confusion_counts, onnx_logits
from herdlens.training.ensemble.run import networks_of
from herdlens.training.export.model_file import write_model
from herdlens.training.export.onnx_graph import export_network
from herdlens.training.export.quantisation import Precision
from herdlens.training.models.adapter import check_can_relearn
from herdlens.training.models.built_in import load_built_in
from herdlens.training.models.cascade import Cascade
from herdlens.training.models.network import Network
from herdlens.training.run_folder import RECORD, Run

KIND = "export"
SOURCE, MODEL_FILE, EXPORT = "source in PyTorch", "run's model.onnx", "export"
BUILT_IN_FILE = "built-in model"
_PRECISIONS: dict[Format, Precision] = {
    Format.FP16: "fp16",
    Format.INT8: "int8",
    Format.KIT: "int8",
}
#: The largest mean change in a probability that an export's lower precision can explain.
_EXPORT_TOLERANCE = 0.1
#: Past this mean change, a run's checkpoint is not the network that is in its int8 model file.
_CHECKPOINT_TOLERANCE = 0.25


@dataclass(frozen=True, kw_only=True)
class Request:
    """What to export, and what to check it on."""

    format: Format
    output: Path
    #: The share of channels to remove, and the epochs of training that follow.
    prune: float = 0
    epochs: int = 3
    #: Files or folders to check on. By default, the run's `val` photos, or else drawn pictures.
    photos: Sequence[Path] = ()
    count: int = 100


@dataclass(frozen=True, kw_only=True)
class Exported:
    """What an export is, beside its source."""

    format: Format
    pruned: float
    photos: int
    #: Whether they were drawn pictures, which say less than real photos.
    drawn: bool
    checks: dict[str, Parity]


def export(run: Run | None, request: Request, context: Context) -> Exported:
    """Write a run's model, or with no run the built-in one, once it has been checked."""
    _check_output(request)
    if request.prune and run is None:
        raise InputError(
            "--prune needs a run's photos to retrain on, and the built-in model has none: "
            "adapt it to your photos with herdlens train, and export that run"
        )
    model, name = (run.model, str(run.folder)) if run else (Model(), "the built-in model")
    model_column = MODEL_FILE if run else BUILT_IN_FILE
    photos, truth = _photos(run, model.metadata.input_size, request, context)
    network, members = networks_of(run) if run else (load_built_in()[0], [])
    # The rules are exported afresh, so the outputs follow today's table and not the model's.
    labels = OutputLabels()
    metadata = dataclasses.replace(model.metadata, output_labels=labels)
    source = NetworkWithRules(deepcopy(network) if request.prune else network, metadata).eval()
    if run and request.prune:
        metadata = _prune(run, network, members, metadata, request, context)
    with tempfile.TemporaryDirectory() as scratch:
        context.log(f"Exporting to {request.format}.")
        if _PRECISIONS.get(request.format) == "int8" and not request.prune:
            # The model file is int8 already. A copy keeps its id and its exact answers.
            draft, predictor = model.path, onnx_predictor(model)
        else:
            draft = Path(scratch, "model")
            predictor = _write(network, metadata, request.format, draft)
        predictors = {
            SOURCE: (torch_predictor(source, labels), sum(p.nbytes for p in source.parameters())),
            model_column: (onnx_predictor(model), model.path.stat().st_size),
            EXPORT: (predictor, draft.stat().st_size),
        }
        checks = check(predictors, photos, truth, context.on_progress)
        if not checks[model_column].mean_difference <= _CHECKPOINT_TOLERANCE:
            raise TrainingError(
                f"the weights of {name} do not give the answers of its model.onnx, "
                "so nothing was written"
            )
        made_from = {
            SOURCE: (torch_predictor(NetworkWithRules(network, metadata).eval(), labels), 0),
            EXPORT: (predictor, 0),
        }
        direct = check(made_from, photos[:10], None, no_progress) if request.prune else checks
        if not direct[EXPORT].mean_difference <= _EXPORT_TOLERANCE:
            raise TrainingError(
                f"as {request.format}, the probabilities of {name} move by "
                f"{direct[EXPORT].mean_difference:.2f} on average, so nothing was written"
            )
        if request.format is Format.KIT:
            model_file, draft = draft, Path(scratch, "kit")
            write_kit(model_file, _pretrained_licences(members), draft)
        with draft.open("rb") as finished, write_output(request.output) as file:
            shutil.copyfileobj(finished, file)
    return Exported(
        format=request.format,
        pruned=request.prune,
        photos=len(photos),
        drawn=not (run or request.photos),
        checks=checks,
    )


def _pretrained_licences(members: Sequence[Network]) -> dict[str, str | None]:
    return {
        member.recipe.backbone: member.backbone.pretrained_cfg.get("license")
        for member in members
        if member.recipe.pretrained and member.recipe.backbone != BUILT_IN
    }


def _check_output(request: Request) -> None:
    output, suffix = request.output, request.format.suffix
    if output.suffix.lower() != suffix:
        raise OutputError(f"{output} will hold {request.format}: end its name in {suffix}")
    real = Path(os.path.realpath(output))
    if real.name == "model.onnx" and (real.parent / RECORD).exists():
        raise OutputError(
            f"{output} is a run's own model, so it was left alone: choose another name"
        )
    check_replaceable(output)


def _photos(
    run: Run | None, size: int, request: Request, context: Context
) -> tuple[list[Decoded], list[Finding] | None]:
    if not request.photos:
        if run is None:
            drawn = evenly_spaced(list(sample_pictures().values()), request.count)
            return [decode(png, size) for png in drawn], None
        val = evenly_spaced(
            sorted(run.photos("val"), key=lambda photo: photo.label.name), request.count
        )
        return [load_square(photo, size) for photo in val], [photo.label.finding for photo in val]
    photos = []
    for path in evenly_spaced(list(Search().photos(map(str, request.photos))), request.count):
        try:
            photos.append(decode(path, size))
        except PhotoError as error:
            context.log(f"Left out {path}: {error}")
    if not photos:
        raise InputError(f"found no readable photo in {', '.join(map(str, request.photos))}")
    return photos, None


def _prune(
    run: Run,
    network: nn.Module,
    members: Sequence[Network],
    metadata: Metadata,
    request: Request,
    context: Context,
) -> Metadata:
    """Prune and retrain the network's members in place, and return its new metadata."""
    classes, size = metadata.classes, metadata.input_size
    train, val = run.unchanged_photos("train"), run.unchanged_photos("val")
    if isinstance(network, Cascade):
        raise TrainingError(
            f"{run.folder} is a cascade, whose routing holds only for its networks as they are: "
            "prune one of its members, in the folders inside it"
        )
    if members[0].recipe.cross_fit:
        raise TrainingError(
            f"{run.folder} learned from its val photos too, so none is left to set the thresholds "
            "of a pruned network: train it with --set cross_fit=false"
        )
    if members[0].recipe.backbone == BUILT_IN:
        check_can_relearn([photo.label for photo in train], "--prune")
    for number, member in enumerate(members, 1):
        prune(member, request.prune)
        context.log(f"Pruned {member.recipe.name}. Training it to recover.")
        name = f"pruned-{request.prune:g}-{request.epochs}-{run.model.id[-8:]}-{number}"
        recover(member, classes, train, val, request.epochs, run.folder / name, context)
    graph = export_network(network, size, _PRECISIONS.get(request.format, "fp32"))
    logits = onnx_logits(graph, val, size, context.on_progress)
    thresholds = calibrate(logits, [p.label for p in val], classes, members[0].recipe.targets)
    card = dataclasses.replace(
        metadata.card,
        description=f"{metadata.card.description} Pruned by {request.prune:.0%}.",
        validation=confusion_counts(logits, val, classes, size, thresholds),
    )
    return dataclasses.replace(metadata, thresholds=thresholds, card=card)


def _write(network: nn.Module, metadata: Metadata, form: Format, path: Path) -> Predictor:
    if form is Format.PTE:
        from herdlens.training.deployment import pte

        pte.write_pte(NetworkWithRules(network, metadata), metadata, path)
        return pte.pte_predictor(path, metadata.output_labels)
    graph = export_network(network, metadata.input_size, _PRECISIONS.get(form, "fp32"))
    write_model(graph, metadata, path)
    return onnx_predictor(Model(path))
