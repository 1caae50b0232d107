"""An evaluation's plots as SVG and PDF files: a panel for each class, with the models overlaid."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from herdlens.evaluation import plots
from herdlens.evaluation.evaluation import Predictions
from herdlens.evaluation.metrics import Floats, Mask
from herdlens.files.outputs import check_replaceable, is_replaceable, write_output
from herdlens.files.plural import counted
from herdlens.screening.findings import SCORED

#: Each format, with the metadata that keeps the time out of its files.
_FORMATS = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_NAMES = [
    f"{kind}-by-{level}" for kind in ("confusion", *plots.CURVES) for level in ("finding", "class")
]
_LINE_STYLES = ("-", "--", "-.", ":")  # So that a curve shows through one that it coincides with.


@dataclass(frozen=True)
class _Series:
    """One model's probabilities for one class."""

    model: int
    label: str
    positive: Mask
    probability: Floats
    answered: Mask
    #: Whether the probability is that of the class's whole finding.
    is_proxy: bool = False


def check_figures(folder: Path) -> None:
    """Refuse, before any work, a folder in which a figure would replace someone's file."""
    for name in _NAMES:
        for extension in _FORMATS:
            check_replaceable(folder / f"{name}.{extension}")


def write_figures(folder: Path, predictions: Predictions) -> None:
    """Write every figure that has something to show, and remove an earlier run's others."""
    with rc_context(plots.STYLE):
        figures = dict(_figures(predictions))
        for name in _NAMES:
            for extension, metadata in _FORMATS.items():
                path = folder / f"{name}.{extension}"
                if figure := figures.get(name):
                    with write_output(path) as file:
                        figure.savefig(file, format=extension, metadata=metadata)
                    figure.set_layout_engine("none")  # Laying it out is most of the work.
                elif is_replaceable(path):
                    path.unlink(missing_ok=True)


def _figures(predictions: Predictions) -> Iterator[tuple[str, Figure | None]]:
    caveat = "" if predictions.new.any() else ", on photos that a model learned from"
    outcomes = predictions.outcomes.items()
    matrices = {
        "finding": {name: each.findings for name, each in outcomes},
        "class": {name: each.classes for name, each in outcomes if each.classes},
    }
    for level, models in matrices.items():
        figure, grid = _grid(f"Confusion by {level}{caveat}", list(models), (5, 4.4))
        for axes, scores in zip(grid, models.values(), strict=True):
            plots.draw_confusion(axes, scores)
        yield f"confusion-by-{level}", figure

    levels = {"finding": dict(_by_finding(predictions)), "class": dict(_by_class(predictions))}
    for level, panels in levels.items():
        for kind, (title, *_) in plots.CURVES.items():
            yield f"{kind}-by-{level}", _curves(kind, f"{title}{caveat}", panels)


def _curves(kind: str, title: str, panels: dict[str, list[_Series]]) -> Figure | None:
    # A finding's probability says nothing of how often one of its classes comes true.
    shown = {
        name: kept
        for name, series in panels.items()
        if (kept := [each for each in series if not (each.is_proxy and kind == "reliability")])
    }
    titles = [f"{name} ({counted(int(s[0].positive.sum()), 'photo')})" for name, s in shown.items()]
    figure, grid = _grid(title, titles, (3.6, 3.4))
    for axes, series in zip(grid, shown.values(), strict=True):
        for each in series:
            style = {"label": _printable(each.label), "color": plots.colour(each.model)}
            if kind != "reliability":
                style["linestyle"] = _LINE_STYLES[each.model % len(_LINE_STYLES)]
            plots.draw_curve(axes, kind, each.positive, each.probability, each.answered, **style)
        plots.finish_curves(axes, kind)
    return figure


def _by_finding(predictions: Predictions) -> Iterator[tuple[str, list[_Series]]]:
    for index, finding in enumerate(SCORED):
        series = []
        for model, (name, outcomes) in enumerate(predictions.outcomes.items()):
            scores, positive = outcomes.findings, outcomes.labelled(finding)
            if positive.any() and finding in predictions.screeners[name].model.metadata.findings:
                probability = scores.probabilities[:, index]
                series.append(_Series(model, name, positive, probability, scores.answered))
        yield finding, series


def _by_class(predictions: Predictions) -> Iterator[tuple[str, list[_Series]]]:
    """A model that lacks a class is judged by the class's finding, against the other findings."""
    for label in sorted({photo.label for photo in predictions.photos}, key=lambda c: c.name):
        positive = np.array([photo.label == label for photo in predictions.photos])
        series = []
        for model, (name, outcomes) in enumerate(predictions.outcomes.items()):
            metadata = predictions.screeners[name].model.metadata
            if label in metadata.classes:
                scores = outcomes.model_classes
                probability = scores.probabilities[:, metadata.classes.index(label)]
                series.append(_Series(model, name, positive, probability, scores.answered))
            elif label.finding in metadata.findings:
                among = positive | ~outcomes.labelled(label.finding)
                scores = outcomes.findings[among]
                probability = scores.probabilities[:, SCORED.index(label.finding)]
                data = positive[among], probability, scores.answered
                series.append(_Series(model, f"{name}, as {label.finding}", *data, is_proxy=True))
        yield label.name, series


def _grid(
    title: str, panels: list[str], size: tuple[float, float]
) -> tuple[Figure | None, list[Axes]]:
    """A figure with an axes of `size` inches for each title, or none if there are no panels."""
    if not panels:
        return None, []
    columns = len(panels) if len(panels) <= 3 else math.ceil(math.sqrt(len(panels)))
    rows = math.ceil(len(panels) / columns)
    figure = Figure((columns * size[0], rows * size[1] + 0.3), layout="constrained")
    figure.suptitle(title, wrap=True)
    return figure, [
        figure.add_subplot(rows, columns, number, title=_printable(panel))
        for number, panel in enumerate(panels, 1)
    ]


def _printable(name: str) -> str:
    """A file's name may hold what neither a font nor XML can."""
    return "".join(character if character.isprintable() else "?" for character in name)
