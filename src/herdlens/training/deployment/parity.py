"""Parity checks: an export's answers, size and latency against those of its source."""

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
from herdlens.screening.findings import CLEARING, FLAGGED, SCORED, Finding
from herdlens.screening.metadata import Metadata, OutputLabels
from herdlens.screening.model import OUTPUTS, Model
from herdlens.training.export.rules import Rules

#: Gives a photo's finding, and the probability of each finding that has one.
Predictor: TypeAlias = Callable[[Decoded], tuple[Finding, Mapping[str, float | None]]]


class NetworkWithRules(nn.Module):
    """A network and its rules in PyTorch, with a model file's inputs and outputs."""

    def __init__(self, network: nn.Module, metadata: Metadata) -> None:
        super().__init__()
        self.network = network
        self.rules = Rules(metadata.classes, metadata.thresholds, metadata.output_labels)

    def forward(self, photo: Tensor, short_side: Tensor) -> tuple[Tensor, ...]:
        """Screen one photo."""
        logits, evidence, embedding = self.network(photo[None])
        return *self.rules(photo, short_side, logits[0], evidence[0]), embedding[0]


@dataclass(frozen=True, kw_only=True)
class Parity:
    """One file or network, against the source network in PyTorch."""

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


def torch_predictor(
    run: Callable[[Tensor, Tensor], Sequence[Tensor]], labels: OutputLabels
) -> Predictor:
    """A predictor from anything with a model file's inputs and outputs, as tensors."""

    def predictor(photo: Decoded) -> tuple[Finding, Mapping[str, float | None]]:
        with torch.no_grad():
            given = run(torch.tensor(photo.pixels), torch.tensor(min(photo.size)).int())
        outputs = dict(zip(OUTPUTS, given, strict=True))
        scores = zip(labels.probabilities, outputs["probabilities"].tolist(), strict=True)
        return labels.finding[int(outputs["finding"])], dict(scores)

    return predictor


def onnx_predictor(model: Model) -> Predictor:
    """A predictor that runs a model file as `screen` does."""

    def predictor(photo: Decoded) -> tuple[Finding, Mapping[str, float | None]]:
        prediction = model.predict(photo.pixels, min(photo.size))
        return prediction.finding, prediction.probabilities

    return predictor


def check(
    predictors: Mapping[str, tuple[Predictor, int]],
    photos: Sequence[Decoded],
    truth: Sequence[Finding] | None,
    on_progress: OnProgress,
) -> dict[str, Parity]:
    """Compare each predictor, given with its size in bytes, with the first."""
    checks, source = {}, None
    for name, (predictor, size) in predictors.items():
        answers, seconds = [], []
        predictor(photos[0])  # Warm-up.
        for photo in photos:
            started = time.perf_counter()
            answers.append(predictor(photo))
            seconds.append(time.perf_counter() - started)
            on_progress(f"Running the {name}", len(answers), len(photos))
        source = source or answers
        pairs = [(theirs, ours) for (theirs, _), (ours, _) in zip(source, answers, strict=True)]
        probabilities, expected = (
            np.array([[row.get(finding) or 0.0 for finding in SCORED] for _, row in rows])
            for rows in (answers, source)
        )
        differences = np.abs(probabilities - expected).max(1)
        predicted = [SCORED[index] for index in probabilities.argmax(1)]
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
            mean_difference=round(float(differences.mean()), 6),
            greatest_difference=round(float(differences.max()), 6),
            errors=sum(a != b for a, b in zip(predicted, truth, strict=True)) if truth else None,
        )
    return checks
