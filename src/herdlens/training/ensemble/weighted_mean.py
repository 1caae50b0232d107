"""Paper B's ensemble: a weighted mean of networks' probabilities, in one model file."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import softmax
from torch import Tensor, nn

from herdlens.evaluation.metrics import Floats, Ints
from herdlens.training.config.schema import EnsembleRecipe
from herdlens.training.data.split import Split
from herdlens.training.engine.calibration import calibrate
from herdlens.training.engine.context import Context
from herdlens.training.engine.onnx_inference import onnx_logits
from herdlens.training.ensemble.ablation import ablate, mixed
from herdlens.training.export.model_file import extract_network
from herdlens.training.export.onnx_graph import export_network
from herdlens.training.export.rules import normalise_maps
from herdlens.training.model_writer import CalibratedNetwork
from herdlens.training.run_folder import Run

_TWENTIETHS = range(2, 11)  # Each weight is 0.1 to 0.5, in steps of 0.05.


class Ensemble(nn.Module):
    """Its logits are the logs of the mean probabilities, so a temperature comes after the mean."""

    def __init__(self, members: Sequence[nn.Module], weights: Sequence[float]) -> None:
        super().__init__()
        self.members, self.weights = nn.ModuleList(members), list(weights)

    def forward(self, photos: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """As `Network`. The members' evidence is brought to one grid and scale, and averaged."""
        logits, evidence, embeddings = zip(*(m(photos) for m in self.members), strict=True)
        grid = max(each.shape[2:] for each in evidence)
        maps = [
            nn.functional.interpolate(normalise_maps(each), grid, mode="bilinear")
            for each in evidence
        ]
        return (
            self._mean([each.softmax(1) for each in logits]).clamp(min=1e-30).log(),
            self._mean(maps),
            torch.cat(embeddings, 1),
        )

    def _mean(self, values: Sequence[Tensor]) -> Tensor:
        return torch.stack([w * v for w, v in zip(self.weights, values, strict=True)]).sum(0)


def search_weights(probabilities: Floats, truth: Ints) -> list[float]:
    """The grid's most accurate weights for (members, N, C). The lower log loss breaks a tie."""

    def badness(weights: list[float]) -> tuple[int, float]:
        mean = mixed(probabilities, weights)
        log_loss = -np.log(mean[range(len(truth)), truth] + 1e-30).mean()
        return int((mean.argmax(1) != truth).sum()), float(log_loss)

    grid = itertools.product(_TWENTIETHS, repeat=len(probabilities))
    return min(([part / 20 for part in parts] for parts in grid if sum(parts) == 20), key=badness)


def join(
    runs: Mapping[str, Run], split: Split, recipe: EnsembleRecipe, context: Context
) -> tuple[CalibratedNetwork, list[float], dict[str, Any]]:
    """Weigh and calibrate the members. Also their weights, and a record with an ablation."""
    classes, size = split.classes(), recipe.first.input_size
    val = split.part("val")
    held_out = [photo for photo in split.held_out() if photo.label in classes] or val
    photos = list(dict.fromkeys([*val, *held_out]))
    context.log(f"Scoring {len(photos):,} photos with each member.")
    logits: list[NDArray[np.float32]] = [
        onnx_logits(extract_network(run.model.path), photos, size, context.on_progress)
        for run in runs.values()
    ]
    chances = softmax(np.array(logits, np.float64), axis=2)
    truth = np.array([classes.index(photo.label) for photo in photos])
    weights = search_weights(chances[:, : len(val)], truth[: len(val)])
    about = ", ".join(f"{weight:g} {name}" for name, weight in zip(runs, weights, strict=True))
    context.log(f"Weights, by accuracy on val: {about}.")

    mean = np.log(mixed(chances[:, : len(val)], weights).clip(1e-30)).astype(np.float32)
    thresholds = calibrate(mean, [photo.label for photo in val], classes, recipe.first.targets)
    last, temperature = slice(-len(held_out), None), thresholds.temperature
    groups = np.array([split.groups[photo.path] for photo in held_out])
    ablation = ablate(list(runs), chances[:, last], weights, temperature, truth[last], groups)
    record = {
        "temperature": temperature,
        "split": held_out[0].split,
        "photos": len(held_out),
        "ablation": [dataclasses.asdict(row) for row in ablation],
    }
    graph = export_network(Ensemble([run.network() for run in runs.values()], weights), size)
    calibrated = CalibratedNetwork(
        graph=graph,
        classes=classes,
        input_size=size,
        photos=val,
        logits=mean,
        thresholds=thresholds,
    )
    return calibrated, weights, record
