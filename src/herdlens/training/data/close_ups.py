"""Finding the muzzles, feet and coat in photos that show no signs, and the lesions in the others.

Collections show sick animals from near and healthy ones from afar, so a network learns that near
means sick. Crops of the same body parts from the other photos take that shortcut away.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d

from herdlens.dataset.collection import Photo
from herdlens.files.progress import OnProgress
from herdlens.screening.findings import FLAGGED, Finding
from herdlens.screening.metadata import Label
from herdlens.training.data.images import evenly_spaced, load_square
from herdlens.training.models.devices import mixed_precision
from herdlens.training.models.network import Network, use_plain_attention

_SAMPLE = 60  # Photos of a class that are enough to say what its body part looks like.
_SIDES = (0.25, 0.375, 0.5, 0.7)  # Of a window, as shares of the photo's.
_KEPT = 0.4  # The share of photos, best first, that are taken to show a part.
_RIDGE = 3  # In mean variances. With less, the search follows quirks of the few example photos.
_BATCH = 8


@dataclass(frozen=True)
class CloseUp:
    """A square window on a stretched photo, in shares of its width and height."""

    photo: Photo
    x: float
    y: float
    side: float


def find_close_ups(
    finder: Network, photos: Sequence[Photo], device: torch.device, on_progress: OnProgress
) -> dict[Label, list[CloseUp]]:
    """Windows on each body part and on each sick photo's lesion, under the class they show."""
    use_plain_attention(finder.to(device).eval(), device)
    classes = sorted({photo.label for photo in photos}, key=lambda label: label.name)
    parts = sorted({label.body_part for label in classes if label.body_part})
    if not parts:
        return {}
    sick = [label for label in classes if label.finding in FLAGGED]
    ordinary, directions = _discriminants(finder, photos, classes, [*parts, *sick], device)
    scored: dict[tuple[Label, str], list[tuple[float, CloseUp]]] = {}
    found: dict[Label, list[CloseUp]] = {}
    for done, (photo, grid) in enumerate(_grids(finder, photos, device), 1):
        maps = ((grid - ordinary) @ directions).permute(2, 0, 1)
        if photo.label in sick:
            _, lesion = best_window(maps[len(parts) + sick.index(photo.label)], photo, _SIDES[1:])
            found.setdefault(photo.label, []).append(lesion)
        else:
            for part, scores in zip(parts, maps, strict=False):
                label = _showing(part, photo.label, classes)
                scored.setdefault((label, part), []).append(best_window(scores, photo, _SIDES))
        on_progress("Finding close-ups", done, len(photos))
    for (label, _), windows in scored.items():
        windows.sort(key=lambda window: -window[0])
        found.setdefault(label, []).extend(w for _, w in windows[: math.ceil(_KEPT * len(windows))])
    return found


def best_window(scores: Tensor, photo: Photo, sides: Sequence[float]) -> tuple[float, CloseUp]:
    """The window on a square map of scores that best trades size for score, and its mean score."""
    cells, candidates = len(scores), []
    for side in {max(1, round(share * cells)) for share in sides}:
        means = avg_pool2d(scores[None], side, stride=1)[0]
        y, x = divmod(int(means.argmax()), len(means))
        window = CloseUp(photo, (x + side / 2) / cells, (y + side / 2) / cells, side / cells)
        candidates.append((float(means.max()), window))
    return max(candidates, key=lambda candidate: candidate[0] * math.sqrt(candidate[1].side))


def _discriminants(
    finder: Network,
    photos: Sequence[Photo],
    classes: Sequence[Label],
    sought: Sequence[str | Label],
    device: torch.device,
) -> tuple[Tensor, Tensor]:
    """The mean patch, and (D, sought) directions that find each body part or sick class."""
    middles = {}  # The mean patch of the middles of each class's photos.
    for label in (label for label in classes if label.body_part or label in sought):
        own = evenly_spaced([photo for photo in photos if photo.label == label], _SAMPLE)
        grids = torch.stack([grid for _, grid in _grids(finder, own, device)])
        middle = slice(grids.shape[1] // 4, grids.shape[1] - grids.shape[1] // 4)
        middles[label] = grids[:, middle, middle].mean((0, 1, 2))
    others = _grids(finder, evenly_spaced(photos, 4 * _SAMPLE), device)
    patches = torch.cat([grid.flatten(0, 1) for _, grid in others])
    ordinary = patches.mean(0)

    def offset(target: str | Label) -> Tensor:
        if isinstance(target, str):
            shown = [mean for label, mean in middles.items() if label.body_part == target]
            return torch.stack(shown).mean(0) - ordinary
        # A lesion stands out both from any patch and from the same body part when it is healthy.
        healthy = [
            mean
            for label, mean in middles.items()
            if label.finding == Finding.NO_SIGNS and label.body_part == target.body_part
        ]
        return middles[target] - torch.stack([ordinary, *healthy]).mean(0)

    offsets = torch.stack([offset(target) for target in sought])
    scatter = patches.T.cov()
    ridge = _RIDGE * scatter.diag().mean().clamp(min=1e-6) * torch.eye(len(scatter))
    return ordinary, torch.linalg.solve(scatter + ridge, offsets.T)


def _grids(
    finder: Network, photos: Sequence[Photo], device: torch.device
) -> Iterator[tuple[Photo, Tensor]]:
    """Each photo's patch features (h, w, D)."""
    size = finder.recipe.input_size
    for start in range(0, len(photos), _BATCH):
        batch = photos[start : start + _BATCH]
        pixels = torch.stack([torch.tensor(load_square(photo, size).pixels) for photo in batch])
        with torch.no_grad(), mixed_precision(device):
            grids = finder.grid(finder.features(pixels.to(device))).float().cpu()
        yield from zip(batch, grids, strict=True)


def _showing(part: str, source: Label, classes: Sequence[Label]) -> Label:
    alike = (c for c in classes if (c.finding, c.body_part) == (source.finding, part))
    return source if source.body_part == part else next(alike, source)
