"""A fast first network that settles plain photos, and an expert that looks at the rest.

The input is twice the networks' size. The first network scores the whole photo at half of that,
and overlapping windows at full detail. The expert looks at the whole photo unless the first network
is sure that it is clear, and then at the most suspect window, if there is one.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool1d, avg_pool2d, interpolate, one_hot, pad

from herdlens.errors import TrainingError
from herdlens.screening.findings import FLAGGED, SCORED
from herdlens.screening.metadata import Label
from herdlens.training.export.rules import membership, normalise_maps
from herdlens.training.models.network import Network

#: The input's side, as a multiple of the networks' own.
ZOOM = 2
THRESHOLDS_KEY = "herdlens.cascade"
_POSITIONS = 4  # Of a window, along each side.
_SURE = 0.85  # The least probability of the finding that the first network settles on.


@dataclass(frozen=True, kw_only=True)
class CascadeThresholds:
    """The numbers that route a photo. A *risk* is the probability of any flagged finding."""

    first_temperature: float = 1
    expert_temperature: float = 1
    #: Added to both networks' logits, class by class, after their temperatures.
    log_prior: tuple[float, ...] = ()
    #: The expert's share in the mean of the two networks' probabilities.
    expert_weight: float = 0.6
    #: The first network answers alone only below this risk.
    settle: float = 0.01
    #: The expert looks at a window to which the first network gives this risk.
    suspect: float = 0.5
    #: A window counts once the two networks' mean gives it this risk.
    confirm: float = 0.3
    #: Its share of the answer. The worst of many windows often errs, so it is under half: enough
    #: to keep a photo from being cleared, and too little to name a disease alone.
    window_weight: float = 0.45

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        """The reverse of `dataclasses.asdict`."""
        fields: dict[str, Any] = record | {"log_prior": tuple(record["log_prior"])}
        return cls(**fields)


class Answer(NamedTuple):
    """The answer so far."""

    #: Whether the expert must take another look.
    pending: Tensor
    #: Of each class: (C,).
    probabilities: Tensor
    #: (C, h, w)
    evidence: Tensor


class Triage(NamedTuple):
    """What the first network hands on."""

    #: The photo at the networks' size: (H, W, 3).
    whole: Tensor
    #: The row and the column of the most suspect window, among the positions.
    window: Tensor
    #: The first network's probabilities for the whole photo and that window: (2, C).
    probabilities: Tensor
    embedding: Tensor


class Cascade(nn.Module):
    """It has a `Network`'s outputs, for one photo at a time."""

    steps = 2
    log_prior: Tensor
    membership: Tensor
    flagged: Tensor
    cells: Tensor
    averaging: Tensor
    pixels: Tensor
    placement: Tensor

    def __init__(
        self,
        first: Network,
        expert: Network,
        classes: Sequence[Label],
        thresholds: CascadeThresholds,
    ) -> None:
        super().__init__()
        self.first, self.expert, self.thresholds = first.eval(), expert.eval(), thresholds
        size, blank = first.recipe.input_size, torch.zeros(1, *[first.recipe.input_size] * 2, 3)
        with torch.no_grad():
            side, self._map_side = window_cells(first), expert(blank)[1].shape[-1]
        grid = ZOOM * side
        starts = torch.linspace(0, grid - side, _POSITIONS).round().long()
        spans = starts[:, None] + torch.arange(side)
        cells = (spans[:, None, :, None] * grid + spans[None, :, None, :]).reshape(-1, side * side)
        pixels = (starts * size // side)[:, None] + torch.arange(size)
        tables = {
            "log_prior": torch.tensor(thresholds.log_prior or [0.0] * len(classes)),
            "membership": membership(classes, SCORED),
            "flagged": torch.tensor([float(label.finding in FLAGGED) for label in classes]),
            "cells": cells,  # (windows, cells of one): their places in the flattened grid.
            "averaging": one_hot(cells, grid * grid).float().mean(1),
            "pixels": pixels,  # (positions, size): the rows, or columns, of each.
            "placement": torch.stack([self._placement(int(row[0]), size) for row in pixels]),
        }
        for name, table in tables.items():
            self.register_buffer(name, table, persistent=False)

    def forward(self, photos: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """(1, H, W, 3) bytes to logits, evidence and the embedding. It takes every step."""
        answer, triage = self.start(photos[0])
        for number in range(self.steps):
            after = self.step(torch.tensor(number), answer, triage, photos[0])
            pairs = zip(after, answer, strict=True)
            answer = Answer(*(_choose(answer.pending, new, old) for new, old in pairs))
        logits, evidence, embedding = self.finish(answer, triage)
        return logits[None], evidence[None], embedding[None]

    def start(self, photo: Tensor) -> tuple[Answer, Triage]:
        """Run the first network. While its answer is pending, every finding is equally likely."""
        whole = avg_pool2d(photo.float().permute(2, 0, 1)[None], ZOOM).permute(0, 2, 3, 1)
        logits, evidence, embedding = self.first(whole)
        limits = self.thresholds
        scores = torch.cat([logits, self._window_logits(photo)])
        probabilities = (scores / limits.first_temperature + self.log_prior).softmax(1)
        own, windows = probabilities[0], probabilities[1:]
        risk, worst = (windows @ self.flagged).max(0)
        sure = ((own @ self.flagged) < limits.settle) & ((own @ self.membership).amax(0) > _SURE)
        settled = sure & (risk < limits.suspect)
        undecided = self.membership @ (1 / self.membership.sum(0).clamp(min=1))
        evidence = interpolate(evidence, (self._map_side,) * 2, mode="bilinear")[0]
        answer = Answer(~settled, torch.where(settled, own, undecided / undecided.sum()), evidence)
        window = torch.stack([worst // _POSITIONS, worst % _POSITIONS])
        both = torch.cat([own[None], windows[worst[None]]])
        return answer, Triage(whole[0], window, both, embedding[0])

    def step(self, number: Tensor, answer: Answer, triage: Triage, photo: Tensor) -> Answer:
        """Run the expert: at step 0 on the whole photo, and at step 1 on the window."""
        limits, on_whole = self.thresholds, number == 0
        view = torch.where(on_whole, triage.whole, self.crop(photo, triage.window))
        logits, evidence, _ = self.expert(view[None])
        first = triage.probabilities[number[None]][0]
        expert = (logits[0] / limits.expert_temperature + self.log_prior).softmax(0)
        mean = limits.expert_weight * expert + (1 - limits.expert_weight) * first
        flagged = mean @ self.flagged >= torch.where(on_whole, 0.5, limits.confirm)
        suspect = triage.probabilities[1] @ self.flagged >= limits.suspect
        down, across = self.placement[triage.window].unbind()
        placed = down @ normalise_maps(evidence[0]) @ across.T
        blend = limits.window_weight * mean + (1 - limits.window_weight) * answer.probabilities
        return Answer(
            on_whole & suspect & ~flagged,
            torch.where(on_whole, mean, torch.where(flagged, blend, answer.probabilities)),
            torch.where(on_whole, evidence[0], torch.where(flagged, placed, answer.evidence)),
        )

    def finish(self, answer: Answer, triage: Triage) -> tuple[Tensor, Tensor, Tensor]:
        """Logits, evidence, and the first network's embedding, which every photo has."""
        return answer.probabilities.clamp(min=1e-30).log(), answer.evidence, triage.embedding

    def settings(self) -> dict[str, str]:
        """The thresholds, as a model file's metadata property."""
        return {THRESHOLDS_KEY: json.dumps(asdict(self.thresholds))}

    def crop(self, photo: Tensor, window: Tensor) -> Tensor:
        """A window's pixels."""
        rows, columns = self.pixels[window].unbind()
        return photo.index_select(0, rows).index_select(1, columns).float()

    def _window_logits(self, photo: Tensor) -> Tensor:
        """What the first network says of each window, from one pass over the photo."""
        first = self.first
        assert first.patch_head is not None
        patches = first.grid(first.features(photo[None])).flatten(0, 2)
        _, embeddings = first.pool((self.averaging @ patches)[..., None, None])
        strongest = first.patch_head(patches)[self.cells].topk(self._top_patches(), 1).values
        logits: Tensor = first.photo_head(embeddings) + strongest.mean(1)
        return logits

    def _top_patches(self) -> int:
        return min(self.first.recipe.top_patches, self.cells.shape[1])

    def _placement(self, start: int, size: int) -> Tensor:
        """A matrix that takes one side of a window's evidence to its place in the photo's."""
        cell_of_pixel = one_hot(torch.arange(size) * self._map_side // size).float().T
        padded = pad(cell_of_pixel, (start, (ZOOM - 1) * size - start))
        return adaptive_avg_pool1d(padded, self._map_side).T


def window_cells(first: Network) -> int:
    """The side of the first network's feature map. Refuses one that cannot score windows."""
    size, name = first.recipe.input_size, first.recipe.backbone
    refusal = TrainingError(
        f"a cascade's first network must be convolutional, with top_patches above 0 and an "
        f"input_size that its stride divides: {name} at {size} pixels is not"
    )
    try:
        with torch.no_grad():
            own, zoomed = (first.features(torch.zeros(1, s, s, 3)) for s in (size, ZOOM * size))
    except (AssertionError, RuntimeError) as error:
        raise refusal from error
    if first.patch_head is None or zoomed.shape[2:] != (ZOOM * own.shape[-1],) * 2:
        raise refusal
    return own.shape[-1]


def _choose(condition: Tensor, new: Tensor, old: Tensor) -> Tensor:
    if old.dtype == torch.bool:  # Not every runtime has Where for booleans.
        return condition & new
    return torch.where(condition, new, old)
