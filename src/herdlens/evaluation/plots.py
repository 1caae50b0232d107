"""The plots that the report and the figure files share."""

import base64
import io
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import precision_recall_curve, roc_curve

from herdlens.evaluation import metrics
from herdlens.evaluation.metrics import Floats, Mask
from herdlens.evaluation.prediction_arrays import ClassScores, Outcomes

#: Users' names are not TeX, and text in a vector file can be searched and edited.
STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "herdlens",
    "pdf.fonttype": 42,
}
#: Each kind of curve's title, and the labels of its x and y axes.
CURVES = {
    "roc": ("ROC", "False positive rate", "True positive rate"),
    "precision-recall": ("Precision and recall", "Recall", "Precision"),
    "reliability": (
        "Reliability (larger dots hold more photos)",
        "Stated probability",
        "Observed frequency",
    ),
}
# Okabe and Ito's colours, which stay apart under colour blindness.
_COLOURS = ("#d55e00", "#0072b2", "#e69f00", "#009e73", "#555555", "#cc79a7", "#56b4e9")


def colour(index: int) -> str:
    """The colour of a plot's nth series."""
    return _COLOURS[index % len(_COLOURS)]


def report_plots(outcomes: Outcomes) -> dict[str, str]:
    """One model's confusion matrices and its curves for each finding, as data URLs by title."""
    urls, findings = {}, outcomes.findings
    with rc_context(STYLE):
        for level, scores in (("finding", findings), ("class", outcomes.classes)):
            if scores is not None:
                figure, title = Figure((5, 4.4), layout="constrained"), f"Confusion by {level}"
                draw_confusion(figure.add_subplot(title=title), scores)
                urls[title] = _data_url(figure)
        for kind, (title, *_) in CURVES.items():
            figure = Figure((5, 4.4), layout="constrained")
            axes = figure.add_subplot(title=title)
            for index in np.unique(findings.truth):
                data = findings.truth == index, findings.probabilities[:, index], findings.answered
                draw_curve(axes, kind, *data, label=findings.names[index], color=colour(index))
            finish_curves(axes, kind)
            urls[title] = _data_url(figure)
    return urls


def draw_confusion(axes: Axes, scores: ClassScores) -> None:
    """Counts, shaded by their share of the true class."""
    matrix = metrics.confusion(scores.truth, scores.predicted, len(scores.names))
    rows = np.flatnonzero(matrix.sum(1))
    columns = np.union1d(rows, np.flatnonzero(matrix.sum(0)))
    counts = matrix[np.ix_(rows, columns)]
    shares = counts / counts.sum(1, keepdims=True)
    names = [*scores.names, "unreadable"]
    axes.set(xlabel="Largest probability", ylabel="Label")
    edges = (np.arange(len(each) + 1) - 0.5 for each in (columns, rows))
    axes.pcolormesh(*edges, shares, cmap="Blues", vmin=0, vmax=1)  # Viewers blur an `imshow`.
    axes.invert_yaxis()
    axes.set_xticks(range(len(columns)), [names[c] for c in columns], rotation=35, ha="right")
    axes.set_yticks(range(len(rows)), [names[r] for r in rows])
    for (row, column), count in np.ndenumerate(counts):
        ink = "white" if shares[row, column] > 0.5 else "black" if count else "#999999"
        axes.text(column, row, f"{count:.0f}", ha="center", va="center", color=ink)


def draw_curve(
    axes: Axes, kind: str, positive: Mask, probability: Floats, answered: Mask, **style: Any
) -> None:
    """One class against the rest. `kind` is a key of `CURVES`."""
    if kind == "reliability":
        mass, confidence, frequency = metrics.reliability(
            positive, probability, answered.astype(float)
        )
        sizes = 12 * np.sqrt(np.minimum(mass, 400))
        axes.scatter(confidence, frequency, sizes, alpha=0.7, linewidths=0, **style)
    elif kind == "precision-recall":
        precision, recall, _ = precision_recall_curve(positive, probability)
        axes.plot(recall, precision, drawstyle="steps-post", **style)
    elif not positive.all():
        axes.plot(*roc_curve(positive, probability)[:2], **style)


def finish_curves(axes: Axes, kind: str) -> None:
    """Add the axes' labels, the legend and any diagonal."""
    if series := [*axes.lines, *axes.collections]:
        labels = [str(each.get_label()) for each in series]
        axes.legend(series, labels, loc="best", fontsize="small", markerscale=0.6)
    if kind != "precision-recall":
        axes.plot([0, 1], [0, 1], ":", color="#999999")
    _, xlabel, ylabel = CURVES[kind]
    axes.set(xlim=(-0.04, 1.04), ylim=(-0.04, 1.04), xlabel=xlabel, ylabel=ylabel)


def _data_url(figure: Figure) -> str:
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=130, metadata={"Software": None})
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
