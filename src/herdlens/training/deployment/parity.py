"""Running an export beside its source on real photos."""

import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from herdlens.files.progress import OnProgress
from herdlens.screening.decoding.decode import Decoded
from herdlens.screening.findings import CLEARING, FINDINGS, FLAGGED, SCORED, Finding
from herdlens.screening.metadata import Metadata
from herdlens.screening.model import OUTPUTS, Model
from herdlens.training.export.rules import Rules

#: Gives a photo's finding, and the probabilities of the findings that have one.
Predictor: TypeAlias = Callable[[Decoded], tuple[Finding, list[float]]]


class NetworkWithRules(nn.Module):
    """A network and its rules in PyTorch, with a model file's inputs and outputs."""

    def __init__(self, network: nn.Module, metadata: Metadata) -> None:
        super().__init__()
        self.network, self.rules = network, Rules(metadata.classes, metadata.thresholds)

    def forward(self, photo: Tensor, short_side: Tensor) -> tuple[Tensor, ...]:
        """Judge one photo."""
        logits, evidence, embedding = self.network(photo[None])
        return *self.rules(photo, short_side, logits[0], evidence[0]), embedding[0]


@dataclass(frozen=True, kw_only=True)
class Parity:
    """One file or network, against the run's network in full precision."""

    megabytes: float
    #: The median for one decoded photo.
    milliseconds: float
    same_finding: int
    #: Photos that this clears and the source does not, of those labelled (or else found) sick.
    newly_cleared: int
    #: Of each photo's largest difference in a probability.
    mean_difference: float
    greatest_difference: float
    #: Photos whose largest probability is wrong, if they have labels.
    errors: int | None


def torch_predictor(run: Callable[[Tensor, Tensor], Sequence[Tensor]]) -> Predictor:
    """A judge from anything with a model file's inputs and outputs, as tensors."""

    def predictor(photo: Decoded) -> tuple[Finding, list[float]]:
        with torch.no_grad():
            given = run(torch.tensor(photo.pixels), torch.tensor(min(photo.size)).int())
        outputs = dict(zip(OUTPUTS, given, strict=True))
        return FINDINGS[int(outputs["finding"])], outputs["probabilities"].tolist()

    return predictor


def onnx_predictor(model: Model) -> Predictor:
    """A judge that runs a model file as `screen` does."""

    def predictor(photo: Decoded) -> tuple[Finding, list[float]]:
        prediction = model.predict(photo.pixels, min(photo.size))
        return prediction.finding, [p or 0.0 for p in prediction.probabilities.values()]

    return predictor


def check(
    predictors: Mapping[str, tuple[Predictor, int]],
    photos: Sequence[Decoded],
    truth: Sequence[Finding] | None,
    on_progress: OnProgress,
) -> dict[str, Parity]:
    """Compare each judge, given with its size in bytes, with the first."""
    checks, source = {}, None
    for name, (predictor, size) in predictors.items():
        answers, seconds = [], []
        predictor(photos[0])  # The first call sets things up.
        for photo in photos:
            started = time.perf_counter()
            answers.append(predictor(photo))
            seconds.append(time.perf_counter() - started)
            on_progress(f"Running the {name}", len(answers), len(photos))
        source = source or answers
        pairs = [(theirs, ours) for (theirs, _), (ours, _) in zip(source, answers, strict=True)]
        chances = np.array([row for _, row in answers])
        gaps = np.abs(chances - np.array([row for _, row in source])).max(1)
        guesses = [SCORED[index] for index in chances.argmax(1)]
        checks[name] = Parity(
            megabytes=round(size / 1e6, 1),
            milliseconds=round(1000 * statistics.median(seconds), 1),
            same_finding=sum(theirs == ours for theirs, ours in pairs),
            newly_cleared=sum(
                ours in CLEARING and theirs not in CLEARING and label in FLAGGED
                for (theirs, ours), label in zip(
                    pairs, truth or [f for f, _ in source], strict=True
                )
            ),
            mean_difference=round(float(gaps.mean()), 6),
            greatest_difference=round(float(gaps.max()), 6),
            errors=sum(a != b for a, b in zip(guesses, truth, strict=True)) if truth else None,
        )
    return checks
