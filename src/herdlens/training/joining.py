"""Runs of several networks: training each member, joining them, and reading them back."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from torch import nn

from herdlens.errors import TrainingError
from herdlens.training.configuration import EnsembleRecipe, Recipe
from herdlens.training.ensemble import Ensemble, join
from herdlens.training.network import Network
from herdlens.training.preparation import Split
from herdlens.training.run import train_network, write_finished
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

    def finish() -> None:
        if (folder / MODEL).exists():
            context.say(f"The run in {folder} is already finished.")
        else:
            runs = {member.name: Run(folders[member.name]) for member in recipe.members}
            finished, about, record = join(runs, split, recipe, context)
            for entry, run in zip(record["members"], runs.values(), strict=True):
                place = os.path.relpath(run.folder.resolve(), folder.resolve())
                entry |= {"folder": Path(place).as_posix(), "model": run.model.id}
            write_record(folder / ENSEMBLE, record)
            named = dataclasses.replace(recipe.first, name=recipe.name)
            write_finished(finished, about, split, named, folder, context)

    context.team.lead(finish)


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
