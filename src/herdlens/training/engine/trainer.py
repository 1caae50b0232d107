"""The training loop that every recipe shares."""

import dataclasses
import os
import time
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from herdlens.dataset.collection import Photo
from herdlens.errors import TrainingError
from herdlens.files.parallel import map_in_order
from herdlens.screening.metadata import Label
from herdlens.training.config.schema import FieldAugmentation, Recipe
from herdlens.training.data.close_ups import CloseUp, find_close_ups
from herdlens.training.data.loaders import Batch, EvalLoader, TrainLoader
from herdlens.training.engine import checkpoints
from herdlens.training.engine.context import Context
from herdlens.training.engine.distillation import TeacherOutputs
from herdlens.training.engine.distributed import DistributedContext
from herdlens.training.engine.lr_scheduler import epochs_since_best, is_finished, lr_multiplier
from herdlens.training.models.devices import mixed_precision
from herdlens.training.models.network import (
    Network,
    downsample,
    trainable_copy,
    use_plain_attention,
)
from herdlens.training.models.param_groups import create_optimiser, set_train_mode

SECONDS_BETWEEN_CHECKPOINTS = 60


@dataclass(frozen=True, kw_only=True)
class EpochMetrics:
    """One point of the learning curves. Accuracy is by class."""

    train_loss: float
    train_accuracy: float
    val_loss: float
    val_accuracy: float
    val_photos: int
    #: The head's, at the epoch's last step.
    lr: float


def fit_averaged(
    network: Network,
    classes: Sequence[Label],
    passes: Sequence[tuple[Sequence[Photo], Sequence[Photo]]],
    folder: Path,
    context: Context,
    teacher: TeacherOutputs | None = None,
) -> list[list[EpochMetrics]]:
    """Train a copy on each pass's train and val photos, and give the network their mean weights."""
    recipe, dist = network.recipe, context.dist
    train_photos = list(dict.fromkeys(photo for train, _ in passes for photo in train))
    last = checkpoints.pass_checkpoint(folder, len(passes) - 1)
    close_ups = dist.run_on_main(lambda: _close_ups(recipe, train_photos, last, context))
    curves, trained = [], []
    for number, (train, val) in enumerate(passes):
        batches = TrainLoader(train, classes, recipe, dist.shard, number, close_ups)
        validation = EvalLoader(val, classes, recipe, dist.shard)
        copy, checkpoint = trainable_copy(network), checkpoints.pass_checkpoint(folder, number)
        curves.append(fit(copy, batches, validation, checkpoint, context, teacher))
        trained.append(copy.state_dict())
    network.eval().load_state_dict(checkpoints.average_weights(trained))
    return curves


def fit(
    network: Network,
    batches: TrainLoader,
    validation: EvalLoader,
    checkpoint: Path,
    context: Context,
    teacher: TeacherOutputs | None = None,
) -> list[EpochMetrics]:
    """Train, going on from `checkpoint` if it exists."""
    recipe, dist = network.recipe, context.dist
    set_train_mode(network.to(dist.device))
    use_plain_attention(network, dist.device)
    optimiser = create_optimiser(network)
    # `steps` has each step's loss and accuracy. `best` has the weights to keep, if not the last.
    state: dict[str, Any] = {"steps": [], "epochs": [], "best": None}
    if saved := dist.run_on_main(lambda: _saved(checkpoint, *state)):
        checkpoints.restore(network, saved.pop("network"), checkpoint)
        if "optimiser" in saved:
            checkpoints.restore(optimiser, saved.pop("optimiser"), checkpoint)
        state = saved
    ddp_network, weights = dist.wrap_ddp(network), batches.class_weights().to(dist.device)
    val_losses = [epoch["val_loss"] for epoch in state["epochs"]]

    steps = (
        range(0) if is_finished(recipe, val_losses) else range(len(state["steps"]), len(batches))
    )
    saved_at = time.monotonic()
    for step, batch in zip(steps, _to_device(batches, steps, dist), strict=True):
        torch.manual_seed(int(batches.rng(step).integers(2**63)))  # For dropout.
        share = lr_multiplier(recipe, step, len(batches), val_losses)
        for group in optimiser.param_groups:
            group["lr"] = group["peak_lr"] * share
        size = recipe.sizes[step % len(recipe.sizes)]
        batch = batch._replace(photos=downsample(batch.photos, size))
        losses, right = _loss_and_hits(ddp_network, network, batch, teacher)
        loss = (losses * weights[batch.targets.argmax(1)]).sum() / recipe.batch_size
        state["steps"].append(
            dist.all_reduce_sum(torch.stack([loss, right.sum() / recipe.batch_size]))
        )
        _check_finite(state["steps"][-1][0], step)
        optimiser.zero_grad()
        (loss * dist.world_size).backward()  # DDP averages gradients, and these must add up.
        if recipe.clip:
            nn.utils.clip_grad_norm_(network.parameters(), recipe.clip)
        optimiser.step()

        if epoch_over := (step + 1) % batches.steps_per_epoch == 0:
            recent = state["steps"][-batches.steps_per_epoch :]
            epoch = _validate(network, validation, recent, recipe.head_lr * share, dist)
            _check_finite(epoch.val_loss, step)
            state["epochs"].append(dataclasses.asdict(epoch))
            val_losses.append(epoch.val_loss)
            context.log(_log_line(len(val_losses), recipe.epochs, epoch))
            if recipe.keep == "best" and not epochs_since_best(val_losses):
                state["best"] = deepcopy(network.state_dict())
            if is_finished(recipe, val_losses):
                break
        if dist.is_main and (
            epoch_over or time.monotonic() - saved_at > SECONDS_BETWEEN_CHECKPOINTS
        ):
            live = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
            checkpoints.save(checkpoint, state | live)
            saved_at = time.monotonic()
        done = batches.number * len(batches) + step + 1
        context.on_progress("Training", done, recipe.passes * len(batches))

    network.load_state_dict(state["best"] or network.state_dict())
    network.cpu().eval().zero_grad()
    if dist.is_main and steps:
        checkpoints.save(checkpoint, state | {"network": network.state_dict(), "best": None})
    return [EpochMetrics(**epoch) for epoch in state["epochs"]]


def _close_ups(
    recipe: Recipe, train: Sequence[Photo], last: Path, context: Context
) -> dict[Label, list[CloseUp]]:
    if not isinstance(recipe.augmentation, FieldAugmentation) or not recipe.augmentation.finder:
        return {}
    if (saved := _saved(last)) and "optimiser" not in saved:
        return {}  # Every pass is over, and the search takes minutes.
    backbone, size = recipe.augmentation.finder, recipe.input_size
    finder = Recipe(name="finder", backbone=backbone, input_size=size, pretrained=recipe.pretrained)
    return find_close_ups(Network(finder, 1), train, context.dist.device, context.on_progress)


def _saved(checkpoint: Path, *keys: str) -> dict[str, Any] | None:
    return checkpoints.load(checkpoint, "network", *keys) if os.path.exists(checkpoint) else None


def _to_device(
    batches: TrainLoader | EvalLoader, numbers: range, dist: DistributedContext
) -> Iterator[Batch]:
    # A CPU has no core to spare. For a GPU, threads decode the next batches meanwhile.
    load = map if dist.device.type == "cpu" else map_in_order
    for batch in load(batches.__getitem__, numbers):
        yield Batch(*(part.to(dist.device) for part in batch))


def _loss_and_hits(
    runner: nn.Module, network: Network, batch: Batch, teacher: TeacherOutputs | None = None
) -> tuple[Tensor, Tensor]:
    """Each photo's loss, and whether its top class is right."""
    photos, targets = batch.photos, batch.targets
    try:
        with mixed_precision(photos.device, wanted=network.recipe.mixed_precision):
            logits, _, embeddings = (output.float() for output in runner(photos))
    except (RuntimeError, ValueError) as error:  # Such as no memory, or batch norm on one value.
        raise TrainingError(
            f"{network.recipe.backbone} cannot run on {photos.device} with a batch of "
            f"{len(photos)}: try another batch_size, or --cpu ({error})"
        ) from error
    losses = nn.functional.cross_entropy(
        logits, targets, reduction="none", label_smoothing=network.recipe.label_smoothing
    )
    if teacher:
        losses = teacher.loss(network, batch, losses, logits, embeddings)
    return losses, logits.argmax(1) == targets.argmax(1)


def _validate(
    network: Network,
    validation: EvalLoader,
    steps: list[list[float]],
    lr: float,
    dist: DistributedContext,
) -> EpochMetrics:
    dist.broadcast_buffers(network.eval())
    sums = torch.zeros(3)
    with torch.no_grad():
        for batch in _to_device(validation, range(len(validation)), dist):
            losses, right = _loss_and_hits(network, network, batch)
            sums += torch.tensor([losses.sum(), right.sum(), len(losses)])
    set_train_mode(network)
    loss, hits, count = dist.all_reduce_sum(sums)
    train_loss, train_accuracy = torch.tensor(steps).mean(0).tolist()
    return EpochMetrics(
        train_loss=train_loss,
        train_accuracy=train_accuracy,
        val_loss=loss / count,
        val_accuracy=hits / count,
        val_photos=round(count),
        lr=lr,
    )


def _check_finite(loss: float, step: int) -> None:
    if not torch.tensor(loss).isfinite():
        raise TrainingError(
            f"the loss stopped being a number at step {step + 1}: lower head_lr and backbone_lr"
        )


def _log_line(number: int, epochs: int, epoch: EpochMetrics) -> str:
    return (
        f"Epoch {number} of {epochs}: loss {epoch.train_loss:.3f}; "
        f"on val, loss {epoch.val_loss:.3f} and accuracy {epoch.val_accuracy:.1%}"
    )
