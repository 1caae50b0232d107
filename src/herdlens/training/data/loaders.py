"""Batches of photos. Each depends only on the seed, pass and step, so resuming changes none."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from herdlens.dataset.collection import Photo
from herdlens.errors import TrainingError
from herdlens.screening.findings import FLAGGED
from herdlens.screening.metadata import Label
from herdlens.training.config.schema import FieldAugmentation, Recipe
from herdlens.training.data.augmentation import affine_view
from herdlens.training.data.close_ups import CloseUp
from herdlens.training.data.images import load_square
from herdlens.training.data.views import FieldViews, View


class Shard(NamedTuple):
    """Which of how many processes a loader serves."""

    rank: int = 0
    world_size: int = 1


WHOLE = Shard()


class Batch(NamedTuple):
    """Views of some photos."""

    #: Bytes (B, H, W, 3).
    photos: Tensor
    #: Class probabilities (B, C).
    targets: Tensor
    #: Each photo's place in the loader's list.
    indices: Tensor
    #: Each view's `whole`.
    whole: Tensor


class _Loader:
    def __init__(
        self,
        photos: Sequence[Photo],
        classes: Sequence[Label],
        recipe: Recipe,
        shard: Shard = WHOLE,
    ) -> None:
        self._photos, self._recipe, self._shard = photos, recipe, shard
        self._targets = np.array([classes.index(photo.label) for photo in photos])
        flagged = torch.tensor([label.finding in FLAGGED for label in classes])
        self._any_condition = flagged / flagged.sum().clamp(min=1)

    def _batch(self, chosen: np.ndarray, view: Callable[[Photo], View]) -> Batch:
        views = [view(self._photos[index]) for index in chosen]
        labels = torch.eye(len(self._any_condition))[self._targets[chosen]]
        hidden_risks = torch.tensor([float(view.hidden_risk) for view in views])
        return Batch(
            torch.from_numpy(np.stack([view.pixels for view in views])),
            labels.lerp(self._any_condition, hidden_risks[:, None]),
            torch.from_numpy(chosen),
            torch.tensor([view.whole for view in views]),
        )


class TrainLoader(_Loader):
    """Item N is this process's share of step N."""

    def __init__(
        self,
        photos: Sequence[Photo],
        classes: Sequence[Label],
        recipe: Recipe,
        shard: Shard = WHOLE,
        number: int = 0,
        close_ups: Mapping[Label, Sequence[CloseUp]] | None = None,
    ) -> None:
        super().__init__(photos, classes, recipe, shard)
        if recipe.batch_size < shard.world_size:
            raise TrainingError(
                f"batch_size must be at least {shard.world_size}, one for each process"
            )
        self.number, settings, size = number, recipe.augmentation, recipe.input_size
        self._view: Callable[[Photo, np.random.Generator], View] = (
            FieldViews(photos, close_ups or {}, settings, size).draw
            if isinstance(settings, FieldAugmentation)
            else lambda photo, rng: View(
                affine_view(load_square(photo, size).pixels, settings, rng)
            )
        )
        self.steps_per_epoch = math.ceil(len(photos) / recipe.batch_size)
        sizes = np.bincount(self._targets, minlength=len(classes))
        shares = np.where(sizes, sizes**recipe.sampling_power, 0)
        self._shares = shares / shares.sum()
        self._order = self._draw(len(self) * recipe.batch_size).reshape(len(self), -1)

    def __len__(self) -> int:
        return self.steps_per_epoch * self._recipe.epochs

    def __getitem__(self, step: int) -> Batch:
        rank, size, rng = self._shard.rank, self._shard.world_size, self.rng(step)
        return self._batch(self._order[step, rank::size], lambda photo: self._view(photo, rng))

    def rng(self, step: int) -> np.random.Generator:
        """The random numbers of a step, which no other pass, step or process shares."""
        stream = 2 * self.number + 1
        return np.random.default_rng([self._recipe.seed, stream, step, self._shard.rank])

    def class_weights(self) -> Tensor:
        """What each class's photos count for in the loss. Over the draws they average 1."""
        weights = np.where(self._shares, self._shares, 1) ** -self._recipe.class_weighting
        return torch.tensor(weights / (weights @ self._shares), dtype=torch.float32)

    def _draw(self, count: int) -> np.ndarray:
        """Draw classes by weight, and go through all of a class's photos before any repeats."""
        rng = np.random.default_rng([self._recipe.seed, 2 * self.number])

        def shuffled(members: np.ndarray, needed: int) -> np.ndarray:
            rounds = [rng.permutation(members) for _ in range(needed // len(members) + 1)]
            return np.concatenate(rounds)[:needed]

        if self._recipe.sampling_power == 1:
            return shuffled(np.arange(len(self._photos)), count)
        drawn = rng.choice(len(self._shares), count, p=self._shares)
        order = np.empty(count, dtype=np.int64)
        for target in np.flatnonzero(self._shares):
            members = np.flatnonzero(self._targets == target)
            order[drawn == target] = shuffled(members, int(np.count_nonzero(drawn == target)))
        return order


class EvalLoader(_Loader):
    """This process's share of some photos, as they are. Each falls to exactly one process."""

    def __len__(self) -> int:
        return math.ceil(len(self._mine()) / self._recipe.batch_size)

    def __getitem__(self, number: int) -> Batch:
        count, size = self._recipe.batch_size, self._recipe.input_size
        chosen = self._mine()[number * count : (number + 1) * count]
        return self._batch(chosen, lambda photo: View(load_square(photo, size).pixels))

    def _mine(self) -> np.ndarray:
        return np.arange(self._shard.rank, len(self._photos), self._shard.world_size)
