"""Paper B's ensemble: a weighted mean of networks' probabilities, in one model file."""

import dataclasses
import itertools
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import softmax
from torch import Tensor, nn

from herdlens.errors import TrainingError
from herdlens.evaluation.metrics import Floats, Ints
from herdlens.training.ablation import ablate, mixed
from herdlens.training.configuration import EnsembleRecipe, Recipe
from herdlens.training.finishing import logits_of
from herdlens.training.model_file import network_graph, network_in
from herdlens.training.network import Network
from herdlens.training.preparation import Split
from herdlens.training.rules import peaks
from herdlens.training.run import train_network, write_calibrated
from herdlens.training.run_folder import (
    ENSEMBLE,
    MODEL,
    Run,
    check_free,
    claim,
    read_record,
    write_record,
)
from herdlens.training.trainer import Context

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
        maps = [nn.functional.interpolate(peaks(each), grid, mode="bilinear") for each in evidence]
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


def reusing(
    recipe: EnsembleRecipe, runs: Sequence[tuple[Path, Recipe | EnsembleRecipe]]
) -> EnsembleRecipe:
    """The recipe, with finished runs' settings in place of the members of the same names."""
    members = {member.name: member for member in recipe.members}
    for folder, theirs in runs:
        if not isinstance(theirs, Recipe) or theirs.name not in members:
            raise TrainingError(f"{folder} is a run of {theirs.name}, not of {', '.join(members)}")
        for name in ("task", "input_size"):
            if getattr(theirs, name) != getattr(recipe.first, name):
                raise TrainingError(
                    f"{folder} has the {name} {getattr(theirs, name)}, "
                    f"but this run has {getattr(recipe.first, name)}"
                )
        members[theirs.name] = theirs
    if len({theirs.name for _, theirs in runs}) < len(runs):
        raise TrainingError("--reuse names two runs of one recipe: choose one")
    return dataclasses.replace(recipe, members=tuple(members.values()))


def train_ensemble(
    split: Split, recipe: EnsembleRecipe, folder: Path, context: Context, reused: Mapping[str, Path]
) -> None:
    """Train the members that are not `reused`, each in a folder of its own, and join them."""

    def begin() -> None:
        for other in reused.values():
            if not Run(other).learned_from(split):
                raise TrainingError(f"{other} had other train or val photos than this run has")
        for member in recipe.members:
            if member.name not in reused:
                check_free(folder / member.name, member, split)
        claim(folder, recipe, split)

    context.team.lead(begin)
    folders = dict(reused)
    for member in recipe.members:
        if member.name not in folders:
            folders[member.name] = folder / member.name
            train_network(split, member, folders[member.name], context)

    def join() -> None:
        if (folder / MODEL).exists():
            context.say(f"The run in {folder} is already finished.")
        else:
            _join(
                {m.name: Run(folders[m.name]) for m in recipe.members},
                split,
                recipe,
                folder,
                context,
            )

    context.team.lead(join)


def members_of(run: Run) -> tuple[list[Network], list[float]]:
    """A finished ensemble's networks and weights."""
    networks, weights = [], []
    try:
        for entry in read_record(run.folder / ENSEMBLE)["members"]:
            member = Run(Path(os.path.normpath(run.folder.resolve() / entry["folder"])))
            if member.model.id != entry["model"]:
                raise TrainingError(f"{member.folder} has been trained again since {run.folder}")
            networks.append(member.network())
            weights.append(float(entry["weight"]))
    except (KeyError, TypeError, ValueError) as error:
        raise TrainingError(f"{run.folder / ENSEMBLE} is damaged ({error!r})") from error
    return networks, weights


def _join(
    runs: Mapping[str, Run], split: Split, recipe: EnsembleRecipe, folder: Path, context: Context
) -> None:
    classes, size = split.classes(), recipe.first.input_size
    val = split.part("val")
    held_out = [photo for photo in split.held_out() if photo.label in classes] or val
    photos = list(dict.fromkeys([*val, *held_out]))
    context.say(f"Scoring {len(photos):,} photos with each member.")
    logits: list[NDArray[np.float32]] = [
        logits_of(network_in(run.model.path), photos, size, context.on_progress)
        for run in runs.values()
    ]
    chances = softmax(np.array(logits, np.float64), axis=2)
    truth = np.array([classes.index(photo.label) for photo in photos])
    weights = search_weights(chances[:, : len(val)], truth[: len(val)])
    about = ", ".join(f"{weight:g} {name}" for name, weight in zip(runs, weights, strict=True))
    context.say(f"Weights, by accuracy on val: {about}.")

    def report(temperature: float) -> None:
        last = slice(-len(held_out), None)
        groups = np.array([split.groups[photo.path] for photo in held_out])
        ablation = ablate(list(runs), chances[:, last], weights, temperature, truth[last], groups)
        members = [
            {
                "folder": Path(os.path.relpath(run.folder.resolve(), folder.resolve())).as_posix(),
                "model": run.model.id,
                "weight": weight,
            }
            for run, weight in zip(runs.values(), weights, strict=True)
        ]
        record = {"members": members, "temperature": temperature, "split": held_out[0].split}
        rows = [dataclasses.asdict(row) for row in ablation]
        write_record(folder / ENSEMBLE, record | {"photos": len(held_out), "ablation": rows})

    graph = network_graph(Ensemble([run.network() for run in runs.values()], weights), size)
    mean = np.log(mixed(chances[:, : len(val)], weights).clip(1e-30)).astype(np.float32)
    named = dataclasses.replace(recipe.first, name=recipe.name)
    write_calibrated(graph, mean, classes, split, named, about, folder, context, report)
