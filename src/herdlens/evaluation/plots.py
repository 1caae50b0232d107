"""The report's plots, as data URLs."""

import base64
import io

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import precision_recall_curve, roc_curve

from herdlens.evaluation import metrics
from herdlens.evaluation.outcomes import ClassScores

# Okabe and Ito's colours, which stay apart under colour blindness. One for each finding.
_COLOURS = ("#d55e00", "#cc79a7", "#e69f00", "#0072b2", "#555555")


def confusion_plot(scored: ClassScores, title: str) -> str:
    """Counts, shaded by their share of the true class."""
    matrix = metrics.confusion(scored.truth, scored.predicted, len(scored.names))
    rows = np.flatnonzero(matrix.sum(1))
    columns = np.union1d(rows, np.flatnonzero(matrix.sum(0)))
    counts = matrix[np.ix_(rows, columns)]
    shares = counts / counts.sum(1, keepdims=True)
    names = [*scored.names, "unreadable"]
    axes = _axes(title, "Largest probability", "Label")
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    axes.set_xticks(
        range(len(columns)), [names[c] for c in columns], parse_math=False, rotation=35, ha="right"
    )
    axes.set_yticks(range(len(rows)), [names[r] for r in rows], parse_math=False)
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if shares[row, column] > 0.5 else "black" if count else "#999999"
        axes.text(column, row, f"{count:.0f}", ha="center", va="center", color=colour)
    return _url(axes)


def curve_plots(scored: ClassScores) -> dict[str, str]:
    """ROC, precision-recall and reliability plots of each finding against the rest."""
    roc = _axes("ROC", "False positive rate", "True positive rate")
    recall = _axes("Precision and recall", "Recall", "Precision")
    reliable = _axes("Reliability", "Stated probability", "Observed frequency")
    for index in np.unique(scored.truth):
        positive, probability = scored.truth == index, scored.probabilities[:, index]
        style = {"label": scored.names[index], "color": _COLOURS[index]}
        if not positive.all():
            roc.plot(*roc_curve(positive, probability)[:2], **style)
        precisions, recalls, _ = precision_recall_curve(positive, probability)
        recall.plot(recalls, precisions, drawstyle="steps-post", **style)
        mass, confidence, frequency = metrics.reliability(
            positive, probability, scored.answered.astype(float)
        )
        sizes = 12 * np.sqrt(np.minimum(mass, 400))
        reliable.scatter(confidence, frequency, sizes, alpha=0.7, linewidths=0, **style)
    reliable.set_title("Reliability (larger dots hold more photos)")
    for axes in (roc, reliable):
        axes.plot([0, 1], [0, 1], ":", color="#999999")
    for axes in (roc, recall, reliable):
        axes.set(xlim=(-0.04, 1.04), ylim=(-0.04, 1.04))
        if axes.get_legend_handles_labels()[0]:
            axes.legend(loc="best", fontsize="small", markerscale=0.6)
    return {axes.get_title(): _url(axes) for axes in (roc, recall, reliable)}


def _axes(title: str, across: str, up: str) -> Axes:
    axes = Figure((5, 4.4), layout="constrained").add_subplot()
    axes.set(title=title, xlabel=across, ylabel=up)
    return axes


def _url(axes: Axes) -> str:
    figure, file = axes.get_figure(root=True), io.BytesIO()
    assert figure is not None
    figure.savefig(file, format="png", dpi=130, metadata={"Software": None})
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
