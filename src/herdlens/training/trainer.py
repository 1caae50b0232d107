"""The training loop that every recipe shares."""

import math
import os
import pickle
import time
from collections.abc import Callable, Sequence
from copy import deepcopy
from pathlib import Path

import torch
from torch import nn
from torch.utils.data import DataLoader

from herdlens.errors import TrainingError
from herdlens.screening.files import replacing
from herdlens.training.batches import Batches
from herdlens.training.network import Network

_SECONDS_BETWEEN_CHECKPOINTS = 60


def fit_averaged(
    network: Network,
    passes: Sequence[Batches],
    folder: Path,
    on_step: Callable[[int, int], None] = lambda done, total: None,
) -> None:
    """Train a copy of the network on each pass's batches, and give it their mean weights."""
    total, trained = sum(map(len, passes)), []
    for number, batches in enumerate(passes):
        copy = deepcopy(network)

        def report(done: int, before: int = number * len(batches)) -> None:
            on_step(before + done, total)

        fit(copy, batches, folder / f"checkpoint-{number + 1}.pt", report)
        trained.append(copy.state_dict())
    mean = {name: torch.stack([each[name] for each in trained]).mean(0) for name in trained[0]}
    network.load_state_dict(mean)
    network.eval()


def fit(
    network: Network,
    batches: Batches,
    checkpoint: Path,
    on_step: Callable[[int], None] = lambda done: None,
) -> list[float]:
    """Train, going on from `checkpoint` if it exists. Returns the loss of every step."""
    recipe = network.recipe
    device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    network.to(device).train()
    optimiser = _optimiser(network)
    peak_rates = [group["lr"] for group in optimiser.param_groups]
    losses: list[float] = []
    if checkpoint.exists():
        try:
            state = torch.load(checkpoint, map_location=device, weights_only=True)
        except (OSError, EOFError, RuntimeError, pickle.UnpicklingError) as error:
            raise TrainingError(f"{checkpoint} is damaged: delete it to start again") from error
        network.load_state_dict(state["network"])
        optimiser.load_state_dict(state["optimiser"])
        losses = state["losses"]

    steps = range(len(losses), len(batches))
    workers = 0 if device.type == "cpu" else min(8, os.cpu_count() or 1)
    loader = DataLoader(batches, batch_size=None, sampler=steps, num_workers=workers)
    saved_at = time.monotonic()
    for step, (photos, targets) in zip(steps, loader, strict=True):
        for group, peak in zip(optimiser.param_groups, peak_rates, strict=True):
            group["lr"] = peak * _schedule(step, len(batches), recipe.warmup)
        with torch.autocast(device.type, torch.bfloat16, enabled=_has_native_bf16(device)):
            logits, _, _ = network(photos.to(device))
        loss = nn.functional.cross_entropy(
            logits.float(), targets.to(device), label_smoothing=recipe.label_smoothing
        )
        if not loss.isfinite():
            raise TrainingError(f"the loss stopped being a number at step {step}")
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        losses.append(loss.item())

        due = time.monotonic() - saved_at >= _SECONDS_BETWEEN_CHECKPOINTS
        if due or len(losses) % batches.steps_per_epoch == 0:
            state = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
            with replacing(checkpoint) as file:
                torch.save(state | {"losses": losses}, file)
            saved_at = time.monotonic()
        on_step(len(losses))
    network.cpu().eval()
    return losses


def _optimiser(network: Network) -> torch.optim.Optimizer:
    groups = [
        {
            "params": [p for p in module.parameters() if (p.ndim > 1) == matrices],
            "lr": rate,
            "weight_decay": network.recipe.weight_decay if matrices else 0.0,
        }
        for module, rate in network.learning_rates()
        for matrices in (True, False)
    ]
    return torch.optim.AdamW(groups, fused=True)


def _schedule(step: int, steps: int, warmup: float) -> float:
    """A linear rise, then a cosine fall, as a share of the peak rate."""
    rising = math.ceil(warmup * steps)
    if step < rising:
        return (step + 1) / rising
    return (1 + math.cos(math.pi * (step - rising) / (steps - rising))) / 2


def _has_native_bf16(device: torch.device) -> bool:
    """Emulated bf16 is many times slower than fp32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())
