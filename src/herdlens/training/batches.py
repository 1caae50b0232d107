"""Batches of photos. Each depends only on the seed, pass and step, so resuming changes none."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from herdlens.dataset.collection import Photo
from herdlens.errors import PhotoError, TrainingError
from herdlens.screening.decode import Pixels, decode, thumbnail
from herdlens.screening.findings import FLAGGED
from herdlens.screening.metadata import Label
from herdlens.training.augmentation import affine_view, farm_view
from herdlens.training.configuration import Farm, Recipe
from herdlens.training.team import Team


class _Photos:
    def __init__(
        self, photos: Sequence[Photo], classes: Sequence[Label], recipe: Recipe, team: Team
    ) -> None:
        self._photos, self._recipe, self._team = photos, recipe, team
        self._targets = np.array([classes.index(photo.label) for photo in photos])

    def _batch(self, chosen: np.ndarray, rng: np.random.Generator | None) -> tuple[Tensor, Tensor]:
        views = np.stack([self._view(self._photos[index], rng) for index in chosen])
        return torch.from_numpy(views), torch.from_numpy(self._targets[chosen])

    def _view(self, photo: Photo, rng: np.random.Generator | None) -> Pixels:
        size, settings = self._recipe.input_size, self._recipe.augmentation
        try:
            if rng is None:
                return decode(photo.path, size).pixels
            if isinstance(settings, Farm):
                any_part = photo.label.finding not in FLAGGED
                picture = thumbnail(photo.path, 3 * size)
                return farm_view(picture, size, settings, rng, any_part=any_part)
            return affine_view(decode(photo.path, size).pixels, settings, rng)
        except PhotoError as error:
            raise TrainingError(f"{photo.path} can no longer be read: {error}") from error


class Batches(_Photos):
    """Item N is this process's share of step N: photos (B, H, W, 3) and class indices (B,)."""

    def __init__(
        self,
        photos: Sequence[Photo],
        classes: Sequence[Label],
        recipe: Recipe,
        team: Team,
        number: int = 0,
    ) -> None:
        super().__init__(photos, classes, recipe, team)
        if recipe.batch_size < team.size:
            raise TrainingError(f"batch_size must be at least {team.size}, one for each process")
        self.number = number
        self.steps_per_epoch = math.ceil(len(photos) / recipe.batch_size)
        sizes = np.bincount(self._targets, minlength=len(classes))
        shares = np.where(sizes, sizes**recipe.sampling_power, 0)
        self._shares = shares / shares.sum()
        self._order = self._draw(len(self) * recipe.batch_size).reshape(len(self), -1)

    def __len__(self) -> int:
        return self.steps_per_epoch * self._recipe.epochs

    def __getitem__(self, step: int) -> tuple[Tensor, Tensor]:
        rank, size = self._team.rank, self._team.size
        return self._batch(self._order[step, rank::size], self.rng(step))

    def rng(self, step: int) -> np.random.Generator:
        """The random numbers of a step, which no other pass, step or process shares."""
        stream = 2 * self.number + 1
        return np.random.default_rng([self._recipe.seed, stream, step, self._team.rank])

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


class Validation(_Photos):
    """This process's share of some photos, as they are. Each falls to exactly one process."""

    def __len__(self) -> int:
        return math.ceil(len(self._mine()) / self._recipe.batch_size)

    def __getitem__(self, number: int) -> tuple[Tensor, Tensor]:
        size = self._recipe.batch_size
        return self._batch(self._mine()[number * size : (number + 1) * size], None)

    def _mine(self) -> np.ndarray:
        return np.arange(self._team.rank, len(self._photos), self._team.size)
