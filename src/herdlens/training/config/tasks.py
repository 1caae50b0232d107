"""The papers' own tasks: which classes count, and how the photos are split."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass

from herdlens.dataset.collection import Photo
from herdlens.errors import CollectionError
from herdlens.screening.findings import Finding
from herdlens.screening.metadata import Label
from herdlens.training.config.schema import TaskName


@dataclass(frozen=True)
class PaperTask:
    """One paper's classes, and its numbers of train, val and test photos."""

    classes: tuple[str, ...]
    ratios: tuple[int, int, int]
    #: Findings whose classes all become one.
    merged: Mapping[Finding, Label] = dataclasses.field(default_factory=dict)

    def relabelled(self, photo: Photo) -> Photo | None:
        """The photo under its class in this task, if it has one."""
        label = self.merged.get(photo.label.finding, photo.label)
        return dataclasses.replace(photo, label=label) if label.name in self.classes else None

    def check(self, labels: set[Label]) -> None:
        """Refuse a collection that lacks one of the classes."""
        names = {self.merged.get(label.finding, label).name for label in labels}
        if missing := [name for name in self.classes if name not in names]:
            raise CollectionError(f"this task also needs photos of: {', '.join(missing)}")


TASKS: dict[TaskName, PaperTask] = {
    "paper-a": PaperTask(
        ("healthy", "lsd-skin"),
        (6000, 1200, 800),
        {
            Finding.NO_SIGNS: Label("healthy", Finding.NO_SIGNS),
            Finding.LSD: Label("lsd-skin", Finding.LSD, "skin"),
        },
    ),
    "paper-b": PaperTask(
        ("fmd-foot", "fmd-mouth", "healthy-foot", "healthy-mouth", "healthy-skin", "lsd-skin"),
        (8200, 264, 2052),
    ),
}
