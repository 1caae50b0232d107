"""Learning curves, as a table and a picture."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from herdlens.files.outputs import write_output
from herdlens.files.tables import write_csv
from herdlens.training.engine.trainer import EpochMetrics

FILES = ("curves.csv", "curves.png")
_COLOURS = {"train": "#0072b2", "val": "#d55e00"}


def write_curves(passes: Sequence[Sequence[EpochMetrics]], folder: Path) -> None:
    """Write every epoch of every pass."""
    rows = [
        {"pass": number, "epoch": count, **dataclasses.asdict(epoch)}
        for number, epochs in enumerate(passes, 1)
        for count, epoch in enumerate(epochs, 1)
    ]
    with write_output(folder / FILES[0]) as file:
        write_csv(rows, list(rows[0]), file)

    figure = Figure((9, 3.6), layout="constrained")
    for axes, measure in zip(figure.subplots(1, 2), ("loss", "accuracy"), strict=True):
        for epochs in passes:
            for split, colour in _COLOURS.items():
                values = [getattr(epoch, f"{split}_{measure}") for epoch in epochs]
                axes.plot(range(1, len(values) + 1), values, ".-", color=colour)
        axes.set(title=measure.capitalize(), xlabel="Epoch")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.legend(["train (augmented)", "val"])
        axes.grid(alpha=0.3)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    with write_output(folder / FILES[1]) as file:
        figure.savefig(file, format="png", dpi=130, metadata={"Software": None})
