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
from herdlens.training.ensemble.model import Ensemble, join
from herdlens.training.models.network import Network
from herdlens.training.run import train_network, write_run_model
from herdlens.training.run_folder import (
    ENSEMBLE,
    MODEL,
    Run,
    check_free,
    read_record,
    record_run,
    write_record,
)


def with_reused_members(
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
        record_run(folder, recipe, split)

    context.dist.run_on_main(begin)
    folders = dict(reused)
    for member in recipe.members:
        if member.name not in folders:
            folders[member.name] = folder / member.name
            train_network(split, member, folders[member.name], context)

    def finish() -> None:
        if (folder / MODEL).exists():
            context.log(f"The run in {folder} is already finished.")
        else:
            runs = {member.name: Run(folders[member.name]) for member in recipe.members}
            finished, about, record = join(runs, split, recipe, context)
            for entry, run in zip(record["members"], runs.values(), strict=True):
                place = relative_path(run.folder.resolve(), folder.resolve())
                entry |= {"folder": place.as_posix(), "model": run.model.id}
            write_record(folder / ENSEMBLE, record)
            named = dataclasses.replace(recipe.first, name=recipe.name)
            write_run_model(finished, about, split, named, folder, context)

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
        return Ensemble(members, [float(entry["weight"]) for entry in record["members"]]), members
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise TrainingError(f"{run.folder / ENSEMBLE} is damaged ({error!r})") from error
