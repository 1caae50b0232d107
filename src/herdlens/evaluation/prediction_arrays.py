"""A model's answers beside the truth, as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from herdlens.evaluation.metrics import Floats, Ints, Mask
from herdlens.screening.findings import FINDINGS, SCORED, Finding


@dataclass(frozen=True)
class ClassScores:
    """Each photo's true class and its probability for each of `names`."""

    names: tuple[str, ...]
    truth: Ints
    #: (photos, names). All zero for a photo that could not be read.
    probabilities: Floats

    @property
    def answered(self) -> Mask:
        """The photos that could be read."""
        return np.asarray(self.probabilities.any(1))

    @property
    def predicted(self) -> Ints:
        """An index into `names`, or one past the end for an unreadable photo, which is wrong."""
        return np.where(self.answered, self.probabilities.argmax(1), len(self.names))

    @property
    def correct(self) -> Mask:
        """The photos whose largest probability is the right one."""
        return np.asarray(self.predicted == self.truth)

    def __getitem__(self, chosen: Mask | Ints) -> Self:
        return type(self)(self.names, self.truth[chosen], self.probabilities[chosen])


@dataclass(frozen=True)
class Outcomes:
    """What one model made of some photos."""

    findings: ClassScores
    #: By the model's own classes. A photo of a class that it lacks has a `truth` of -1.
    model_classes: ClassScores
    #: The finding that `screen` gives, abstentions included, as an index into `FINDINGS`.
    given: Ints
    groups: Ints

    @property
    def classes(self) -> ClassScores | None:
        """The scores by class, if the model has every one of these photos' classes."""
        return self.model_classes if (self.model_classes.truth >= 0).all() else None

    def labelled(self, *findings: Finding) -> Mask:
        """The photos whose label is one of these findings."""
        return np.isin(self.findings.truth, [SCORED.index(finding) for finding in findings])

    def given_as(self, *findings: Finding) -> Mask:
        """The photos that were given one of these findings."""
        return np.isin(self.given, [FINDINGS.index(finding) for finding in findings])

    def __len__(self) -> int:
        return len(self.given)

    def __getitem__(self, chosen: Mask | Ints) -> Self:
        classes = self.model_classes[chosen]
        return type(self)(self.findings[chosen], classes, self.given[chosen], self.groups[chosen])


def class_scores(
    names: Sequence[str], truth: Sequence[int], probabilities: Sequence[Sequence[float]]
) -> ClassScores:
    """Scores from lists. An empty row of `probabilities` stands for an unreadable photo."""
    rows = [row or [0.0] * len(names) for row in probabilities]
    indices = np.array(truth, np.int64)
    return ClassScores(
        tuple(map(str, names)), indices, np.array(rows, np.float64).reshape(-1, len(names))
    )
