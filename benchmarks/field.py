"""False alarms on healthy close-ups and on unfamiliar pictures. It reads no `test` photo.

Usage: python benchmarks/field.py PHOTOS UNFAMILIAR [MODEL...]
"""

import sys
from collections import Counter
from pathlib import Path

import torch
from measuring import record
from PIL import Image

import herdlens
from herdlens.dataset.collection import read_collection
from herdlens.dataset.survey import no_progress
from herdlens.screening.findings import Finding
from herdlens.training.close_ups import find_close_ups
from herdlens.training.decoding import picture
from herdlens.training.network import Network
from herdlens.training.recipes import DINOV2


def close_ups(photos: Path) -> dict[str, list[Image.Image]]:
    """Muzzles, feet and coat from `val`'s whole healthy animals, and the like from other things."""
    val = [photo for photo in read_collection(photos).photos if photo.split == "val"]
    found = find_close_ups(Network(DINOV2, 1), val, torch.device("cpu"), no_progress)
    crops: dict[str, list[Image.Image]] = {}
    for label, windows in found.items():
        for window in windows:
            if label.finding == Finding.NOT_CATTLE or window.photo.label.body_part == "skin":
                whole, half = picture(window.photo, 1000), window.side / 2
                width, height = whole.size
                x, y = window.x, window.y
                box = (
                    (x - half) * width,
                    (y - half) * height,
                    (x + half) * width,
                    (y + half) * height,
                )
                crop = whole.resize((400, 400), Image.Resampling.BICUBIC, box)
                crops.setdefault(f"{label.name} close-ups", []).append(crop)
    return crops


def unfamiliar(folder: Path) -> dict[str, list[Image.Image]]:
    """The pictures of each kind that `unfamiliar_pictures.py` wrote."""
    kinds = sorted(folder.iterdir())
    return {kind.name: [Image.open(path).copy() for path in kind.iterdir()] for kind in kinds}


def main(photos: Path, others: Path, models: list[str]) -> None:
    """Count each model's findings on each set."""
    sets, figures = close_ups(photos) | unfamiliar(others), {}
    for screener in map(herdlens.Screener, [None, *models]):
        figures[screener.model.id] = {
            name: dict(Counter(result.finding for result in screener.screen_many(pictures)))
            for name, pictures in sets.items()
        }
    record("field", {"findings": figures})


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
