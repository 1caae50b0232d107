"""Generated pictures, from drawing them through their review to joining a training split."""

import dataclasses
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import avg_pool2d, normalize

from herdlens.dataset import synthetic
from herdlens.dataset.collection import read_collection
from herdlens.dataset.scan import Fingerprint, sha256_of
from herdlens.errors import TrainingError
from herdlens.files.atomic import atomic_write
from herdlens.files.html import data_url, write_page
from herdlens.files.outputs import check_report
from herdlens.files.progress import OnProgress
from herdlens.screening.decoding.decode import thumbnail
from herdlens.screening.perceptual_hash import perceptual_hash
from herdlens.training.config.schema import TaskName
from herdlens.training.config.tasks import TASKS
from herdlens.training.data.split import Split
from herdlens.training.engine import checkpoints
from herdlens.training.gan.networks import LATENT, SIZE, Generator
from herdlens.training.gan.trainer import CHECKPOINT, PHOTOS, RECORD, pixels_of
from herdlens.training.run_folder import read_record, write_record

CANDIDATES, ACCEPTED, PAGE, LIST = "candidates", "accepted", "review.html", "candidates.json"
#: A picture this closely correlated with a training photo, or its mirror image, copies it.
COPY_CORRELATION = 0.9
_BATCH_SIZE = 50


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """One generated picture."""

    #: CLASS/NAME. The name comes from the content, so a decision cannot pass to another picture.
    path: str
    correlation: float
    #: The index of the closest training photo.
    nearest: int
    copy: bool


def generate(folder: Path, count: int, seed: int, on_progress: OnProgress) -> list[Candidate]:
    """Draw `count` pictures of each class, and write the page on which to review them."""
    classes = _record(folder)["classes"]
    check_report(folder / PAGE)
    generator = Generator(len(classes)).eval()
    saved = checkpoints.load(folder / CHECKPOINT, "generator")
    checkpoints.restore(generator, saved["generator"], folder / CHECKPOINT)
    real = pixels_of(read_collection(folder / PHOTOS).photos)
    noise = torch.randn(count, LATENT, generator=torch.Generator().manual_seed(seed % 2**63))
    candidates: dict[str, Candidate] = {}
    for target, name in enumerate(classes):
        for number, rows in enumerate(noise.split(_BATCH_SIZE)):
            with torch.no_grad():
                drawn = generator(rows, torch.full((len(rows),), target))
            pixels = ((drawn + 1) * 127.5).round().byte()
            for picture, correlation, index in zip(pixels, *closest(pixels, real), strict=True):
                path = (
                    f"{name}/{synthetic.save_marked(_image(picture), folder / CANDIDATES / name)}"
                )
                candidates[path] = Candidate(
                    path=path,
                    correlation=round(correlation, 3),
                    nearest=index,
                    copy=correlation >= COPY_CORRELATION,
                )
            done = target * count + number * _BATCH_SIZE + len(rows)
            on_progress("Drawing", done, count * len(classes))
    earlier = read_record(folder / LIST) if (folder / LIST).exists() else {}
    write_record(folder / LIST, earlier | {path: c.copy for path, c in candidates.items()})
    shown = sorted(candidates.values(), key=lambda candidate: candidate.path)
    write_page(
        folder / PAGE,
        "herdlens.training.gan",
        "review.html",
        classes={name: [c for c in shown if c.path.startswith(f"{name}/")] for name in classes},
        picture=lambda c: data_url(thumbnail(folder / CANDIDATES / c.path, SIZE)),
        nearest=lambda c: data_url(_image(real[c.nearest])),
    )
    return shown


def closest(pictures: Tensor, photos: Tensor) -> tuple[list[float], list[int]]:
    """For bytes (N, 3, H, W), each one's highest correlation with a photo, and that photo."""

    def patterns(pixels: Tensor) -> Tensor:
        small = avg_pool2d(pixels.float(), 4)  # A GAN's copy is a blurred one.
        return normalize((small - small.mean((2, 3), keepdim=True)).flatten(1))

    known = patterns(photos).T
    best = torch.maximum(patterns(pictures) @ known, patterns(pictures.flip(3)) @ known).max(1)
    return best.values.tolist(), best.indices.tolist()


def apply_decisions(folder: Path, decisions: Path) -> Counter[str]:
    """Put the pictures that a review accepted in `accepted`, and take out those it rejected."""
    _record(folder)
    copies, choices = read_record(folder / LIST), read_record(decisions)
    for path, choice in choices.items():
        if path not in copies:
            raise TrainingError(f"{decisions} names {path!r}, which {folder} did not generate")
        if choice not in ("accept", "reject"):
            raise TrainingError(f"{decisions}: {path} must be accept or reject, not {choice!r}")
        if choice == "accept" and copies[path]:
            raise TrainingError(f"{decisions} accepts {path}, which copies a training photo")
    for path, choice in choices.items():
        target = folder / ACCEPTED / path
        if choice == "reject":
            target.unlink(missing_ok=True)
        elif not target.exists():  # One that is there may have been retouched.
            with atomic_write(target) as file:
                file.write((folder / CANDIDATES / path).read_bytes())
    return Counter(choices.values())


def with_accepted(split: Split, folder: Path, task: TaskName) -> Split:
    """The split with a GAN's accepted pictures in `train`."""
    record = _record(folder)
    learned = set(record["photos_sha256"])
    seen_groups = {
        split.groups[path] for path, f in split.fingerprints.items() if f.sha256 in learned
    }
    held_out = [photo for photo in split.photos if photo.split != "train"]
    alike = split.among(held_out, record["perceptual_hashes"])
    pairs = zip(held_out, alike, strict=True)
    if leaks := [photo for photo, seen in pairs if seen or split.groups[photo.path] in seen_groups]:
        raise TrainingError(
            f"the GAN in {folder} learned from {len(leaks):,} photos that this run holds out, such "
            f"as {leaks[0].path}: train it with this run's photos, --task and --seed"
        )
    if not any((folder / ACCEPTED).glob("*/*.png")):
        raise TrainingError(f"{folder} has no accepted pictures: review them on {folder / PAGE}")
    labels, fingerprints = {photo.label for photo in split.photos}, dict(split.fingerprints)
    pictures = []
    for found in read_collection(folder / ACCEPTED).photos:
        photo = TASKS[task].relabelled(found) if task in TASKS else found
        if photo and photo.label in labels and photo.path not in fingerprints:
            pictures.append(dataclasses.replace(photo, split="train"))
            hashed = perceptual_hash(thumbnail(photo.path, SIZE))
            fingerprints[photo.path] = Fingerprint(sha256_of(photo.path), hashed)
    if not pictures:
        raise TrainingError(f"none of the accepted pictures in {folder} is of a class of this run")
    return dataclasses.replace(split, photos=[*split.photos, *pictures], fingerprints=fingerprints)


def _record(folder: Path) -> dict[str, Any]:
    if not (folder / RECORD).is_file():
        raise TrainingError(f"{folder} is not the folder of a GAN: it has no {RECORD}")
    record = read_record(folder / RECORD)
    kinds = {"classes": list, "photos_sha256": list, "perceptual_hashes": str}
    if not all(isinstance(record.get(key), kind) for key, kind in kinds.items()):
        raise TrainingError(f"{folder / RECORD} is damaged")
    return record


def _image(pixels: Tensor) -> Image.Image:
    return Image.fromarray(pixels.permute(1, 2, 0).numpy())
