"""Exporting a finished run."""

import dataclasses
import os
import shutil
import tempfile
from collections.abc import Sequence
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
from herdlens.training.deployment.parity import (
    NetworkWithRules,
    Parity,
    Predictor,
    check,
    onnx_predictor,
    torch_predictor,
)
from herdlens.training.deployment.pruning import prune, recover
from herdlens.training.engine.calibration import calibrate
from herdlens.training.engine.context import Context
from herdlens.training.engine.onnx_inference import confusion_counts, onnx_logits
from herdlens.training.ensemble.run import networks_of
from herdlens.training.export.model_file import write_model
from herdlens.training.export.onnx_graph import export_network
from herdlens.training.export.quantisation import Precision
from herdlens.training.models.adapter import check_can_relearn
from herdlens.training.run_folder import RECORD, Run

KIND = "export"
SOURCE, MODEL_FILE, EXPORT = "source in PyTorch", "run's model.onnx", "export"
_PRECISIONS: dict[Format, Precision] = {Format.FP16: "fp16", Format.INT8: "int8"}
# Mean changes in a probability that neither rounding, nor then int8 weights, can explain.
_GROSS_DIFFERENCE, _OTHER_NETWORK = 0.1, 0.25


@dataclass(frozen=True, kw_only=True)
class Request:
    """What to export, and what to check it on."""

    format: Format
    output: Path
    #: The share of channels to remove, and the epochs of training that follow.
    prune: float = 0
    epochs: int = 3
    #: Files or folders to check on. By default, the run's `val` photos.
    photos: Sequence[Path] = ()
    count: int = 100


@dataclass(frozen=True, kw_only=True)
class Exported:
    """What an export is, beside its source."""

    format: Format
    pruned: float
    photos: int
    checks: dict[str, Parity]


def export(run: Run, request: Request, context: Context) -> Exported:
    """Write the file, once it has been run against its source."""
    _check_output(request)
    # The rules are exported afresh, so the outputs follow today's table and not the run's.
    labels = OutputLabels()
    metadata = dataclasses.replace(run.model.metadata, output_labels=labels)
    photos, truth = _photos(run, request, context)
    source = NetworkWithRules(networks_of(run)[0], metadata).eval()
    network, exported = (
        _pruned(run, metadata, request, context) if request.prune else (source.network, metadata)
    )
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch, f"model{request.format.suffix}")
        context.log(f"Exporting to {request.format}.")
        predictor = _write(network, exported, request.format, draft)
        predictors = {
            SOURCE: (torch_predictor(source, labels), sum(p.nbytes for p in source.parameters())),
            MODEL_FILE: (onnx_predictor(run.model), run.model.path.stat().st_size),
            EXPORT: (predictor, draft.stat().st_size),
        }
        checks = check(predictors, photos, truth, context.on_progress)
        made_from = {
            SOURCE: (torch_predictor(NetworkWithRules(network, exported).eval(), labels), 0),
            EXPORT: (predictor, 0),
        }
        direct = check(made_from, photos[:10], None, no_progress) if request.prune else checks
        if not direct[EXPORT].mean_difference <= _GROSS_DIFFERENCE:
            raise TrainingError(
                f"as {request.format}, the probabilities of {run.folder} move by "
                f"{direct[EXPORT].mean_difference:.2f} on average, so nothing was written"
            )
        if not checks[MODEL_FILE].mean_difference <= _OTHER_NETWORK:
            raise TrainingError(
                f"the checkpoints in {run.folder} do not give the answers of its model.onnx, "
                "so nothing was written"
            )
        with draft.open("rb") as finished, write_output(request.output) as file:
            shutil.copyfileobj(finished, file)
    return Exported(format=request.format, pruned=request.prune, photos=len(photos), checks=checks)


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
    run: Run, request: Request, context: Context
) -> tuple[list[Decoded], list[Finding] | None]:
    size = run.model.metadata.input_size
    if not request.photos:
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


def _pruned(
    run: Run, metadata: Metadata, request: Request, context: Context
) -> tuple[nn.Module, Metadata]:
    network, members = networks_of(run)
    classes, size = metadata.classes, metadata.input_size
    train, val = run.unchanged_photos("train"), run.unchanged_photos("val")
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
    return network, dataclasses.replace(metadata, thresholds=thresholds, card=card)


def _write(network: nn.Module, metadata: Metadata, form: Format, path: Path) -> Predictor:
    if form is Format.PTE:
        from herdlens.training.deployment import pte

        pte.write_pte(NetworkWithRules(network, metadata), metadata, path)
        return pte.pte_predictor(path, metadata.output_labels)
    graph = export_network(network, metadata.input_size, _PRECISIONS.get(form, "fp32"))
    write_model(graph, metadata, path)
    return onnx_predictor(Model(path))
