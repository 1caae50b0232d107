"""Saved training state: tensors and plain values only, so that loading one runs no code."""

import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from herdlens.errors import TrainingError
from herdlens.files.atomic import atomic_write


def pass_checkpoint(folder: Path, number: int) -> Path:
    """Where a run keeps the state of a pass, counted from 0."""
    return folder / f"checkpoint-{number + 1}.pt"


def out_of_fold_path(folder: Path, number: int) -> Path:
    """Where a cross-fitted run keeps a pass's logits on its fold."""
    return folder / f"held-out-{number + 1}.pt"


def save(path: Path, state: Mapping[str, Any]) -> None:
    """Replace the file in one move, so that a kill leaves the last whole one."""
    with atomic_write(path) as file:
        try:
            torch.save(dict(state), file)
        except RuntimeError as error:  # How PyTorch reports a full disk.
            raise TrainingError(f"cannot write {path}: is the disk full? ({error})") from error


def load(path: Path, *needed: str) -> dict[str, Any]:
    """A saved state that has the `needed` keys."""
    if not path.exists():
        raise _unusable(path, "is missing")
    try:
        with zipfile.ZipFile(path) as archive:  # PyTorch writes checksums, but reads none.
            if damaged := archive.testzip():
                raise ValueError(damaged)
        state = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # Damage can surface as nearly any type.
        raise _unusable(path, "is damaged") from error
    if not isinstance(state, dict) or not state.keys() >= set(needed):
        raise _unusable(path, "is not a checkpoint of this release")
    if "reaches" in state.get("network", ()):  # Its name in adapted runs of format version 1.
        state["network"]["min_cosine"] = state["network"].pop("reaches")
    return state


def restore(part: nn.Module | torch.optim.Optimizer, state: dict[str, Any], path: Path) -> None:
    """Give a network or an optimiser its state from the file at `path`."""
    try:
        part.load_state_dict(state)
    except (KeyError, RuntimeError, ValueError) as error:
        raise _unusable(path, "belongs to another run") from error


def average_weights(states: Sequence[Mapping[str, Tensor]]) -> dict[str, Tensor]:
    """The average of several networks that started from the same weights."""
    return {
        name: torch.stack([state[name] for state in states]).mean(0)
        if first.is_floating_point()
        else first
        for name, first in states[0].items()
    }


def _unusable(path: Path, fault: str) -> TrainingError:
    return TrainingError(
        f"{path} {fault}: restore it from a copy, or train again with another --output"
    )
