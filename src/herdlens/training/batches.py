"""Training batches. Each depends only on the seed, pass and step, so resuming changes none."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from herdlens.dataset.collection import Photo
from herdlens.screening.decode import thumbnail
from herdlens.screening.findings import FLAGGED
from herdlens.screening.metadata import Label
from herdlens.training.augmentation import augment
from herdlens.training.recipes import Recipe


class Batches(Dataset[tuple[Tensor, Tensor]]):
    """Item N is the photos (B, H, W, 3) and class indices (B,) of step N."""

    def __init__(
        self, photos: Sequence[Photo], classes: Sequence[Label], recipe: Recipe, number: int = 0
    ) -> None:
        self._streams = (2 * number, 2 * number + 1)  # Each pass has random numbers of its own.
        self._photos = photos
        self._recipe = recipe
        self._targets = np.array([classes.index(photo.label) for photo in photos])
        self.steps_per_epoch = math.ceil(len(photos) / recipe.batch_size)
        self._order = self._draw(len(self) * recipe.batch_size).reshape(len(self), -1)

    def __len__(self) -> int:
        return self.steps_per_epoch * self._recipe.epochs

    def __getitem__(self, step: int) -> tuple[Tensor, Tensor]:
        recipe, size = self._recipe, self._recipe.input_size
        rng = np.random.default_rng([recipe.seed, self._streams[1], step])
        views = []
        for index in self._order[step]:
            photo = self._photos[index]
            picture = thumbnail(photo.path, 3 * size)
            any_part = photo.label.finding not in FLAGGED
            views.append(augment(picture, size, recipe.augmentation, rng, any_part=any_part))
        return torch.from_numpy(np.stack(views)), torch.from_numpy(self._targets[self._order[step]])

    def _draw(self, count: int) -> np.ndarray:
        """Draw classes by weight, and go through all of a class's photos before any repeats."""
        rng = np.random.default_rng([self._recipe.seed, self._streams[0]])
        present, sizes = np.unique(self._targets, return_counts=True)
        weights = sizes**self._recipe.sampling_power
        drawn = rng.choice(present, count, p=weights / weights.sum())
        order = np.empty(count, dtype=np.int64)
        for target in present:
            members = np.flatnonzero(self._targets == target)
            needed = np.count_nonzero(drawn == target)
            rounds = [rng.permutation(members) for _ in range(needed // len(members) + 1)]
            order[drawn == target] = np.concatenate(rounds)[:needed]
        return order
