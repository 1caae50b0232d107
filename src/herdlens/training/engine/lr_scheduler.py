"""The learning rate, and when to stop. Both follow from the history, as resuming needs."""

import math
from collections.abc import Sequence

from herdlens.training.config.schema import Recipe

_MIN_DELTA = 1e-4  # As in Keras, whose callbacks paper B uses.


def lr_multiplier(recipe: Recipe, step: int, steps: int, val_losses: Sequence[float]) -> float:
    """The share of the peak rate for a step, given each finished epoch's validation loss."""
    rising = math.ceil(recipe.warmup * steps)
    if step < rising:
        return (step + 1) / rising
    if recipe.schedule == "cosine":
        return (1 + math.cos(math.pi * (step - rising) / (steps - rising))) / 2
    share, lowest, flat = 1.0, math.inf, 0
    for loss in val_losses:
        lowest, flat = (loss, 0) if loss < lowest - _MIN_DELTA else (lowest, flat + 1)
        if flat == recipe.plateau_epochs:
            share, flat = share * recipe.plateau_factor, 0
    return share


def epochs_since_best(val_losses: Sequence[float]) -> int:
    """0 if the last epoch's loss is the lowest yet."""
    return len(val_losses) - 1 - val_losses.index(min(val_losses))


def is_finished(recipe: Recipe, val_losses: Sequence[float]) -> bool:
    """Whether every epoch has run, or too many have brought nothing."""
    stalled = bool(val_losses) and 0 < recipe.stop_after <= epochs_since_best(val_losses)
    return stalled or len(val_losses) >= recipe.epochs
