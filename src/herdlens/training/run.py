"""A whole training run: check the photos, train, quantise, calibrate, write the model."""

import dataclasses
import functools
import hashlib
import json
import os
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from numpy.typing import NDArray

from herdlens.dataset.collection import Photo
from herdlens.dataset.grouping import examine
from herdlens.dataset.hashes import pack
from herdlens.dataset.labels import LABELS_FILE
from herdlens.dataset.splitting import without_leaks
from herdlens.dataset.survey import OnProgress, no_progress
from herdlens.dataset.writing import list_photos
from herdlens.errors import CollectionError, TrainingError
from herdlens.screening.decode import decode
from herdlens.screening.files import check_folder, head, replacing
from herdlens.screening.findings import FLAGGED, Finding
from herdlens.screening.metadata import Card, Label, Metadata
from herdlens.screening.model import Model, open_session
from herdlens.screening.parallel import map_in_order
from herdlens.screening.screener import Screener
from herdlens.training.batches import Batches
from herdlens.training.calibration import calibrate
from herdlens.training.model_file import network_graph, write_model
from herdlens.training.network import Network
from herdlens.training.recipes import Recipe
from herdlens.training.trainer import fit_averaged


def train_model(
    photos: Sequence[Photo],
    recipe: Recipe,
    folder: Path,
    *,
    on_progress: OnProgress = no_progress,
    say: Callable[[str], None] = lambda message: None,
) -> Path:
    """Train on the `train` photos, calibrate on `val`, and return the model file's path.

    `test` photos are read only so that their copies can be kept out of the other two.
    """
    check_folder(folder)
    _claim(folder, recipe)
    _classes(photos, photos)  # Fail now, not after minutes of looking for copies.
    examined = examine(photos, Model(), on_progress)
    facts = {photos[index].path: item for index, item in examined.readable().items()}
    photos, notes = without_leaks(examined, recipe.seed)
    for note in (*examined.left_out(), examined.how_grouped(), *notes):
        say(note)
    train, val = ([p for p in photos if p.split == split] for split in ("train", "val"))
    classes = _classes(train, val)
    torch.manual_seed(recipe.seed)
    network = Network(recipe, len(classes))
    content = "".join(photo.label.name + facts[photo.path].sha256 for photo in train)
    _claim(folder, recipe, hashlib.sha256(content.encode()).hexdigest())
    list_photos(photos, folder / "split.csv")

    say(f"Training {recipe.name} on {len(train):,} photos of {len(classes)} classes.")
    passes = [Batches(train, classes, recipe, number) for number in range(recipe.passes)]
    fit_averaged(network, passes, folder, functools.partial(on_progress, "Training"))

    say(f"Quantising, and calibrating on {len(val):,} photos.")
    graph = network_graph(network, recipe.input_size)
    thresholds = calibrate(
        _logits(graph, val, recipe.input_size), [p.label for p in val], classes, recipe.targets
    )
    card = Card(
        description=f"{recipe.backbone}, {recipe.passes} x {recipe.epochs} epochs, int8 weights.",
        training_photos=dict(Counter(photo.label.name for photo in train)),
        validation={},
    )
    metadata = Metadata(
        name=recipe.name,
        input_size=recipe.input_size,
        classes=classes,
        thresholds=thresholds,
        card=card,
        training_hashes=pack(facts[photo.path].perceptual_hash for photo in train),
        calibration_hashes=pack(facts[photo.path].perceptual_hash for photo in val),
    )
    with tempfile.TemporaryDirectory() as scratch:
        # The card's figures come from the finished graph, through the code that screens.
        write_model(graph, metadata, Path(scratch, "model.onnx"))
        validation = _findings_given(Screener(Path(scratch, "model.onnx")), val)
    metadata = dataclasses.replace(metadata, card=dataclasses.replace(card, validation=validation))
    write_model(graph, metadata, folder / "model.onnx")
    for truth, counts in validation.items():
        say(f"  {truth} photos came out: " + ", ".join(f"{n} {f}" for f, n in counts.items()))
    return folder / "model.onnx"


def _classes(train: Sequence[Photo], val: Sequence[Photo]) -> tuple[Label, ...]:
    classes = tuple(sorted({photo.label for photo in train}, key=lambda label: label.name))
    for name, photos in (("training", train), ("validation", val)):
        findings = {photo.label.finding for photo in photos}
        if Finding.NO_SIGNS not in findings or findings.isdisjoint(FLAGGED):
            raise CollectionError(f"the {name} photos must include both healthy and sick animals")
    if unlearned := {photo.label.name for photo in val if photo.label not in classes}:
        raise CollectionError(f"no training photos for: {', '.join(sorted(unlearned))}")
    return classes


def _claim(folder: Path, recipe: Recipe, fingerprint: str | None = None) -> None:
    """Make sure that the folder is free or holds this very run. With a fingerprint, record it."""
    path = folder / "run.json"
    record = {"recipe": dataclasses.asdict(recipe), "training_photos_sha256": fingerprint}
    text = json.dumps(record, indent=2).encode() + b"\n"
    known = text if fingerprint else text.rpartition(b"null")[0]
    names = ("run.json", "split.csv", LABELS_FILE, "checkpoint-1.pt", "model.onnx")
    if any(os.path.lexists(folder / name) for name in names) and not head(path).startswith(known):
        raise TrainingError(
            f"{folder} holds a run with other settings or photos, and was left alone: "
            "choose another --output"
        )
    if fingerprint:
        with replacing(path) as file:
            file.write(text)


def _logits(graph: onnx.ModelProto, photos: Sequence[Photo], size: int) -> NDArray[np.float32]:
    session = open_session(graph.SerializeToString())

    def run(photo: Photo) -> NDArray[np.float32]:
        return np.asarray(session.run(["logits"], {"photo": decode(photo.path, size).pixels})[0])

    return np.stack(list(map_in_order(run, photos)))


def _findings_given(screener: Screener, photos: Sequence[Photo]) -> dict[str, dict[str, int]]:
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for photo, result in zip(photos, screener.screen_many(p.path for p in photos), strict=True):
        counts[photo.label.finding.value][result.finding.value] += 1
    return {truth: dict(given.most_common()) for truth, given in counts.items()}
