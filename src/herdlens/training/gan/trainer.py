"""Training the GAN on a split's diseased `train` photos."""

import dataclasses
import math
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, pad, softplus

from herdlens.dataset import synthetic
from herdlens.dataset.collection import Photo
from herdlens.dataset.run_marker import mark_run
from herdlens.dataset.split_writer import write_photo_manifest
from herdlens.errors import CollectionError, TrainingError
from herdlens.files.atomic import remove_drafts
from herdlens.files.outputs import check_folder, is_empty
from herdlens.files.parallel import map_in_order
from herdlens.screening.findings import DISEASES, listed_diseases
from herdlens.screening.perceptual_hash import pack
from herdlens.training.config.schema import TaskName
from herdlens.training.data.images import load_square
from herdlens.training.data.split import prepare
from herdlens.training.engine import checkpoints
from herdlens.training.engine.context import Context
from herdlens.training.engine.trainer import SECONDS_BETWEEN_CHECKPOINTS
from herdlens.training.gan.networks import LATENT, SIZE, Discriminator, Generator
from herdlens.training.models.devices import mixed_precision
from herdlens.training.run_folder import read_record, write_record

RECORD, CHECKPOINT, PHOTOS = "gan.json", "gan.pt", "photos.csv"
#: With no diversity loss, the generator collapses to one picture for each class.
_DIVERSITY_WEIGHT = 10


@dataclass(frozen=True, kw_only=True)
class GanSettings:
    """Paper B's numbers, and the split to learn from."""

    epochs: int = 500
    batch_size: int = 32
    lr: float = 2e-4
    task: TaskName = "all"
    seed: int = 0


def train_gan(
    photos: Sequence[Photo], settings: GanSettings, folder: Path, context: Context
) -> None:
    """Train, going on from the folder's checkpoint. More `epochs` continue a finished GAN."""
    check_folder(folder)
    if not (folder / RECORD).exists() and not is_empty(folder):
        raise TrainingError(f"{folder} is not empty, so it was left alone: choose a new folder")
    split = prepare(photos, settings.task, settings.seed, context.on_progress, context.log)
    real = [
        photo
        for photo in split.part("train")
        if photo.label.finding in DISEASES and not synthetic.is_marked(photo.metadata)
    ]
    if not real:
        raise CollectionError(
            f"the training photos show no {listed_diseases('or')} for the GAN to learn"
        )
    classes = sorted({photo.label.name for photo in real})
    record = {
        "settings": {k: v for k, v in dataclasses.asdict(settings).items() if k != "epochs"},
        "classes": classes,
        "photos_sha256": [split.fingerprints[photo.path].sha256 for photo in real],
        "perceptual_hashes": pack(split.fingerprints[p.path].perceptual_hash for p in real),
    }
    if (folder / RECORD).exists() and read_record(folder / RECORD) != record:
        raise TrainingError(
            f"{folder} holds a GAN with other settings or photos, and was left alone: "
            "choose another --output"
        )
    remove_drafts(folder)
    write_record(folder / RECORD, record)
    mark_run(folder)
    write_photo_manifest(real, folder / PHOTOS)
    context.log(f"Training the GAN on {len(real):,} photos of {', '.join(classes)}.")
    targets = torch.tensor([classes.index(photo.label.name) for photo in real])
    _fit(pixels_of(real), targets, settings, folder / CHECKPOINT, context)


def pixels_of(photos: Sequence[Photo]) -> Tensor:
    """Photos as the GAN sees them: bytes (N, 3, 128, 128)."""
    pixels = np.stack(list(map_in_order(lambda photo: load_square(photo, SIZE).pixels, photos)))
    return torch.from_numpy(pixels).permute(0, 3, 1, 2)


def _fit(
    pixels: Tensor, targets: Tensor, settings: GanSettings, checkpoint: Path, context: Context
) -> None:
    device, classes = context.dist.device, int(targets.max()) + 1
    torch.manual_seed(settings.seed % 2**63)
    generator, discriminator = Generator(classes).to(device), Discriminator(classes).to(device)
    generator_optimiser, discriminator_optimiser = (
        torch.optim.Adam(network.parameters(), settings.lr, betas=(0.5, 0.999), fused=True)
        for network in (generator, discriminator)
    )
    parts: dict[str, Any] = {
        "generator": generator,
        "discriminator": discriminator,
        "generator_optimiser": generator_optimiser,
        "discriminator_optimiser": discriminator_optimiser,
    }
    losses: list[list[float]] = []  # Each epoch's means: the discriminator's, the generator's.
    if os.path.exists(checkpoint):
        state = checkpoints.load(checkpoint, "losses", *parts)
        for name, part in parts.items():
            checkpoints.restore(part, state[name], checkpoint)
        losses = state["losses"]

    steps, saved_at = math.ceil(len(targets) / settings.batch_size), time.monotonic()
    for epoch in range(len(losses), settings.epochs):
        torch.manual_seed(int(np.random.default_rng([settings.seed, epoch]).integers(2**63)))
        sums = torch.zeros(2)
        for chosen in torch.randperm(len(targets)).tensor_split(steps):
            real, labels = pixels[chosen].to(device) / 127.5 - 1, targets[chosen].to(device)
            mirrored = torch.rand(len(real), 1, 1, 1, device=device) < 0.5
            real = torch.where(mirrored, real.flip(3), real)
            with mixed_precision(device):
                fake = generator(torch.randn(len(real), LATENT, device=device), labels)
                discriminator_loss = softplus(-discriminator(_diff_augment(real), labels))
                discriminator_loss += softplus(discriminator(_diff_augment(fake.detach()), labels))
            _step(discriminator_optimiser, discriminator_loss.mean())
            with mixed_precision(device):  # The paper's minimax game, in its non-saturating form.
                generator_loss = softplus(-discriminator(_diff_augment(fake), labels))
            _step(generator_optimiser, generator_loss.mean() + _diversity_loss(fake, real))
            sums += torch.tensor([discriminator_loss.mean().item(), generator_loss.mean().item()])
        losses.append((sums / steps).tolist())
        if (
            len(losses) == settings.epochs
            or time.monotonic() - saved_at > SECONDS_BETWEEN_CHECKPOINTS
        ):
            state = {name: part.state_dict() for name, part in parts.items()}
            checkpoints.save(checkpoint, state | {"losses": losses})
            saved_at = time.monotonic()
        context.on_progress("Training the GAN", len(losses), settings.epochs)


def _diff_augment(pictures: Tensor) -> Tensor:
    """Shifted and lit at random, so that the discriminator cannot memorise a few hundred photos."""
    max_shift = SIZE // 8
    padded = pad(pictures, (max_shift,) * 4)
    corners = torch.randint(2 * max_shift + 1, (len(pictures), 2)).tolist()
    moved = [p[:, y : y + SIZE, x : x + SIZE] for p, (y, x) in zip(padded, corners, strict=True)]
    return (
        torch.stack(moved) + (torch.rand(len(pictures), 1, 1, 1, device=pictures.device) - 0.5) / 2
    )


def _diversity_loss(fake: Tensor, real: Tensor) -> Tensor:
    """A penalty for a fake batch whose pixels vary less than those of the real batch."""
    fake_std, real_std = (
        (avg_pool2d(each.float(), 8).var(0, correction=0) + 1e-6).sqrt().mean()
        for each in (fake, real)
    )
    return _DIVERSITY_WEIGHT * (1 - fake_std / real_std).relu()


def _step(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    optimiser.zero_grad()
    loss.backward(inputs=optimiser.param_groups[0]["params"])
    optimiser.step()
