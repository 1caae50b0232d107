"""How well a file's size, shape and format give its label away, with no look at the picture."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import balanced_accuracy_score

from herdlens.dataset.scan import PhotoScan
from herdlens.dataset.split import assign

_FOLDS = 5
_MAX_PER_CLASS = 1000  # More photos would not change the verdict.
_SUSPICIOUS_GAIN = 0.25  # Of the way from chance to a perfect score.


@dataclass(frozen=True)
class Shortcuts:
    """Balanced accuracy of a forest that sees only file properties, cross-validated by group."""

    chance: float
    file_size: float
    shape: float
    format: float
    together: float
    #: Whether a model could score well on this collection for the wrong reason.
    suspicious: bool


def measure_shortcuts(
    scans: Sequence[PhotoScan], classes: Sequence[str], groups: Sequence[int]
) -> Shortcuts | None:
    """`None` unless two classes each have enough unrelated photos to cross-validate."""
    unrelated = Counter(name for name, _ in set(zip(classes, groups, strict=True)))
    usable = sorted(name for name, count in unrelated.items() if count >= _FOLDS)
    if len(usable) < 2:
        return None
    rng = np.random.default_rng(0)
    names = np.array(classes)
    chosen = np.concatenate(
        [rng.permutation(np.flatnonzero(names == name))[:_MAX_PER_CLASS] for name in usable]
    )
    truth, files = names[chosen], [scans[index] for index in chosen]
    folds = np.array(assign(truth.tolist(), [groups[index] for index in chosen], [1] * _FOLDS, 0))
    formats = sorted({file.format for file in files})
    features = {
        "file_size": np.array([[file.file_bytes] for file in files]),
        "shape": np.array([[*file.size, file.size[0] / file.size[1]] for file in files]),
        "format": np.array([[file.format == name for name in formats] for file in files]),
    }
    features["together"] = np.hstack(list(features.values()))

    scores = {}
    for name, columns in features.items():
        predictions = np.empty_like(truth)
        for held_out in (folds == fold for fold in np.unique(folds)):
            forest = RandomForestClassifier(
                30, min_samples_leaf=3, class_weight="balanced", random_state=0
            )
            forest.fit(columns[~held_out], truth[~held_out])
            predictions[held_out] = forest.predict(columns[held_out])
        scores[name] = round(float(balanced_accuracy_score(truth, predictions)), 4)
    chance = 1 / len(usable)
    # In a small collection, luck alone lifts the best of four scores well above chance.
    sampling_margin = (
        2.5 * chance * np.sqrt(sum(chance * (1 - chance) / unrelated[name] for name in usable))
    )
    suspicious = max(scores.values()) > chance + max(
        _SUSPICIOUS_GAIN * (1 - chance), sampling_margin
    )
    return Shortcuts(round(chance, 4), **scores, suspicious=bool(suspicious))
