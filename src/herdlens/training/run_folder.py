"""A run's folder: its record of what is trained there, and reading a finished run back."""

import dataclasses
import functools
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from herdlens.dataset.collection import Photo, read_collection
from herdlens.dataset.run_marker import mark_run
from herdlens.dataset.scan import sha256_of
from herdlens.dataset.split_writer import write_photo_manifest
from herdlens.errors import CollectionError, HerdlensError, TrainingError
from herdlens.files.atomic import atomic_write, remove_drafts
from herdlens.files.outputs import check_folder
from herdlens.files.text import read_text
from herdlens.screening.class_names import LABELS_FILE
from herdlens.screening.model import Model
from herdlens.training.config import settings
from herdlens.training.config.schema import EnsembleRecipe, Recipe
from herdlens.training.data.split import Split, digest_of
from herdlens.training.engine import checkpoints, learning_curves
from herdlens.training.models.adapter import create_network
from herdlens.training.models.network import Network

MODEL, RECORD, SPLIT, ENSEMBLE = "model.onnx", "run.json", "split.csv", "ensemble.json"
TEACHER = "teacher"
_FILES = (
    MODEL,
    RECORD,
    SPLIT,
    ENSEMBLE,
    TEACHER,
    LABELS_FILE,
    *learning_curves.FILES,
    "checkpoint-1.pt",
)
_DIGESTS = {"training_photos_sha256": "train", "validation_photos_sha256": "val"}
_FOLDS = "folds_sha256"


def check_free(folder: Path, recipe: Recipe | EnsembleRecipe, split: Split | None = None) -> None:
    """Refuse a folder unless it holds no run, or this very one."""
    check_folder(folder)
    if not any(os.path.lexists(folder / name) for name in _FILES):
        return
    try:
        stored, record = _read(folder)
    except HerdlensError as error:
        raise TrainingError(
            f"{folder} holds files of something else, and was left alone: choose another --output"
        ) from error
    work = (
        folder / MODEL,
        checkpoints.pass_checkpoint(folder, 0),
        checkpoints.out_of_fold_path(folder, 0),
        folder / TEACHER,
    )
    if not any(map(os.path.lexists, work)):
        return  # It failed before it had anything to lose.
    other = "settings" if stored != recipe else "photos" if not _fits(record, split) else None
    if not other and split and _FOLDS in record and record[_FOLDS] != _fold_digests(recipe, split):
        other = "folds"  # New animal or farm ids would have a pass judge photos that it learned.
    if other:
        raise TrainingError(
            f"{folder} holds a run with other {other}, and was left alone: choose another --output"
        )


def record_run(folder: Path, recipe: Recipe | EnsembleRecipe, split: Split) -> None:
    """Record a run in a folder that is free for it."""
    check_free(folder, recipe, split)
    remove_drafts(folder)
    mark_run(folder, learning_curves.FILES)
    digests: dict[str, object] = {key: split.digest(part) for key, part in _DIGESTS.items()}
    if folds := _fold_digests(recipe, split):
        digests[_FOLDS] = folds
    write_record(folder / RECORD, {"recipe": dataclasses.asdict(recipe), **digests})
    write_photo_manifest(split.photos, folder / SPLIT)


def cross_fit_folds(recipe: Recipe | EnsembleRecipe, split: Split) -> list[Split]:
    """The split of each pass, if the recipe has each hold out a fold of its own."""
    if not isinstance(recipe, Recipe) or not recipe.cross_fit:
        return []
    return split.cross_validation_splits(recipe.passes, recipe.seed, by=recipe.hold_out)


def write_record(path: Path, record: Mapping[str, Any]) -> None:
    """Write one of a run's JSON files."""
    with atomic_write(path) as file:
        file.write(json.dumps(record, indent=2).encode() + b"\n")


def read_record(path: Path) -> dict[str, Any]:
    """Read one of a run's JSON files."""
    try:
        return dict(json.loads(read_text(path, 50_000_000, TrainingError)))
    except (TypeError, ValueError, RecursionError) as error:
        raise TrainingError(f"{path} is damaged ({error})") from error


class Run:
    """A finished run."""

    def __init__(self, folder: Path) -> None:
        if not (folder / RECORD).is_file():
            hint = "name its folder" if folder.is_file() else f"it has no {RECORD}"
            raise TrainingError(f"{folder} is not the folder of a training run: {hint}")
        if not (folder / MODEL).is_file():
            raise TrainingError(f"the run in {folder} is not finished: repeat its train command")
        self.folder = folder
        self.recipe, self._record = _read(folder)

    @functools.cached_property
    def model(self) -> Model:
        """Its model file, loaded when it is first needed."""
        return Model(self.folder / MODEL)

    def learned_from(self, split: Split) -> bool:
        """Whether it had these very `train` and `val` photos."""
        return _fits(self._record, split)

    def photos(self, part: str) -> list[Photo]:
        """The photos of one part of its split."""
        try:
            listed = read_collection(self.folder / SPLIT).photos
        except CollectionError as error:
            raise TrainingError(
                f"{error}. If the run or its photos have moved, move them back, or name photos"
            ) from error
        return [photo for photo in listed if photo.split == part]

    def unchanged_photos(self, part: str) -> list[Photo]:
        """The `train` or `val` photos, which must still be those that it had."""
        photos = self.photos(part)
        recorded = [self._record.get(key) for key in _DIGESTS if _DIGESTS[key] == part]
        present = all(photo.path.is_file() for photo in photos)
        if not present or recorded[0] not in (None, digest_of(photos, sha256_of)):
            raise TrainingError(f"the {part} photos have changed since {self.folder} was trained")
        return photos

    def network(self) -> Network:
        """The trained network of a run that is not an ensemble, in full precision."""
        recipe, classes = self.recipe, self.model.metadata.classes
        assert isinstance(recipe, Recipe)
        trained_classes = [c for c in classes if c.name in self.model.metadata.card.training_photos]
        network = create_network(
            dataclasses.replace(recipe, pretrained=False), classes, trained_classes
        )
        paths = [checkpoints.pass_checkpoint(self.folder, n) for n in range(recipe.passes)]
        states = [checkpoints.load(path, "network")["network"] for path in paths]
        for state, path in zip(states, paths, strict=True):
            checkpoints.restore(network, state, path)
        network.load_state_dict(checkpoints.average_weights(states))
        network.recipe = recipe  # Further training needs the pretrained finder of close-ups.
        return network.eval()


def _read(folder: Path) -> tuple[Recipe | EnsembleRecipe, dict[str, Any]]:
    record = read_record(folder / RECORD)
    try:
        return settings.from_record(record["recipe"]), record
    except (AttributeError, KeyError, TypeError, TrainingError) as error:
        raise TrainingError(f"{folder / RECORD} is damaged ({error})") from error


def _fold_digests(recipe: Recipe | EnsembleRecipe, split: Split) -> list[str]:
    return [fold.digest("val") for fold in cross_fit_folds(recipe, split)]


def _fits(record: Mapping[str, Any], split: Split | None) -> bool:
    return split is None or all(
        record[key] == split.digest(part) for key, part in _DIGESTS.items() if key in record
    )
