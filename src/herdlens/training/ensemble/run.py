"""Runs of several networks: training each member, joining them, and reading them back."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from torch import nn

from herdlens.errors import TrainingError
from herdlens.files.paths import relative_path
from herdlens.training.config.schema import EnsembleRecipe, Recipe
from herdlens.training.data.split import Split
from herdlens.training.engine.context import Context
from herdlens.training.ensemble import cascade, weighted_mean
from herdlens.training.ensemble.weighted_mean import Ensemble
from herdlens.training.model_writer import write_run_model
from herdlens.training.models.cascade import Cascade, CascadeThresholds, window_cells
from herdlens.training.models.network import Network
from herdlens.training.run import train_network
from herdlens.training.run_folder import (
    ENSEMBLE,
    MODEL,
    Run,
    check_free,
    read_record,
    record_run,
    write_record,
)


def with_reused_members(recipe: EnsembleRecipe, runs: Sequence[Run]) -> EnsembleRecipe:
    """The recipe, with finished runs' settings in place of the members of the same names."""
    members = {member.name: member for member in recipe.members}
    for folder, theirs in ((run.folder, run.recipe) for run in runs):
        if not isinstance(theirs, Recipe) or theirs.name not in members:
            raise TrainingError(f"{folder} is a run of {theirs.name}, not of {', '.join(members)}")
        for name in ("task", "input_size"):
            if getattr(theirs, name) != getattr(recipe.first, name):
                raise TrainingError(
                    f"{folder} has the {name} {getattr(theirs, name)}, "
                    f"but this run has {getattr(recipe.first, name)}"
                )
        members[theirs.name] = theirs
    if len({run.recipe.name for run in runs}) < len(runs):
        raise TrainingError("--reuse names two runs of one recipe: choose one")
    return dataclasses.replace(recipe, members=tuple(members.values()))


def train_ensemble(
    split: Split, recipe: EnsembleRecipe, folder: Path, context: Context, reused: Mapping[str, Run]
) -> None:
    """Train the members that are not `reused`, each in a folder of its own, and join them."""

    def begin() -> None:
        if recipe.kind == "cascade":  # Refuse an unfit first network before hours of training.
            window_cells(Network(dataclasses.replace(recipe.first, pretrained=False), 1))
        for other in reused.values():
            if not other.learned_from(split):
                raise TrainingError(
                    f"{other.folder} had other train or val photos than this run has"
                )
        for member in recipe.members:
            if member.name not in reused:
                check_free(folder / member.name, member, split)
        record_run(folder, recipe, split)

    context.dist.run_on_main(begin)
    for member in recipe.members:
        if member.name not in reused:
            train_network(split, member, folder / member.name, context)

    def finish() -> None:
        if (folder / MODEL).exists():
            context.log(f"The run in {folder} is already finished.")
            return
        runs = {m.name: reused.get(m.name) or Run(folder / m.name) for m in recipe.members}
        join = cascade.join if recipe.kind == "cascade" else weighted_mean.join
        calibrated, weights, record = join(runs, split, recipe, context)
        members = [
            {
                "weight": weight,
                "folder": relative_path(run.folder.resolve(), folder.resolve()).as_posix(),
                "model": run.model.id,
            }
            for weight, run in zip(weights, runs.values(), strict=True)
        ]
        write_record(folder / ENSEMBLE, {"members": members, **record})
        write_run_model(calibrated, recipe, split, folder, context)

    context.dist.run_on_main(finish)


def networks_of(run: Run) -> tuple[nn.Module, list[Network]]:
    """A finished run's whole network, and the single networks that it is made of."""
    if isinstance(run.recipe, Recipe):
        network = run.network()
        return network, [network]
    record, members = read_record(run.folder / ENSEMBLE), []
    try:
        for entry in record["members"]:
            member = Run(Path(os.path.normpath(run.folder.resolve() / entry["folder"])))
            if member.model.id != entry["model"]:
                raise TrainingError(f"{member.folder} has been trained again since {run.folder}")
            members.append(member.network())
        if run.recipe.kind == "cascade":
            (first, expert), limits = members, CascadeThresholds.from_record(record["cascade"])
            return Cascade(first, expert, run.model.metadata.classes, limits), members
        return Ensemble(members, [float(entry["weight"]) for entry in record["members"]]), members
    except (KeyError, TypeError, ValueError) as error:
        raise TrainingError(f"{run.folder / ENSEMBLE} is damaged ({error!r})") from error
