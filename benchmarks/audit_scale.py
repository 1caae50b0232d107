"""An audit of 4,000 and of 40,000 photos. Usage: python benchmarks/audit_scale.py [--index-only]

The photos are drawn: layers of random shapes. One in ten is an altered copy of the one before,
so the run also shows whether copies are still found in a crowd. With --index-only, no model
runs, and only the index of local features proposes pairs. An audit finds at least those copies.
"""

import json
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageOps
from support.measuring import HERDLENS, measure, record

from herdlens.dataset.duplicates.candidates import Candidates
from herdlens.dataset.duplicates.search import _near_duplicates
from herdlens.files.progress import no_progress

SIZE = (320, 240)


def drawn(rng: np.random.Generator) -> Image.Image:
    """Shapes of one random scale and palette, over a smooth ground."""
    canvas = Image.fromarray(rng.integers(0, 256, (3, 4, 3), np.uint8)).resize(SIZE)
    pen, scale = ImageDraw.Draw(canvas), rng.uniform(6, 30)
    palette = rng.integers(0, 256, (rng.integers(3, 12), 3))
    for centre in rng.uniform(0, 1, (rng.integers(40, 160), 2)) * SIZE:
        colour = tuple(palette[rng.integers(len(palette))].tolist())
        pen.polygon((centre + rng.normal(0, scale, (4, 2))).ravel().tolist(), colour)
    return canvas


def altered(photo: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Cropped, brightened or dimmed, and perhaps mirrored."""
    copy = ImageOps.crop(photo, tuple(rng.integers(0, 30, 4).tolist()))
    copy = ImageEnhance.Brightness(copy).enhance(rng.uniform(0.8, 1.2))
    return ImageOps.mirror(copy) if rng.random() < 0.5 else copy


def generate(folder: Path, count: int) -> None:
    """A collection of three classes in two splits."""
    rng = np.random.default_rng(count)
    photo = drawn(rng)
    for number in range(count):
        photo = altered(photo, rng) if number % 10 == 9 else drawn(rng)
        home = folder / rng.choice(["train", "test"]) / rng.choice(["LSD", "FMD", "Normal"])
        home.mkdir(parents=True, exist_ok=True)
        photo.save(home / f"{number}.jpg", quality=85)


def audit(folder: Path) -> tuple[list[list[str]], dict[str, float]]:
    """The sets of copies that `herdlens dataset audit` finds, and what it took."""
    outputs = ("--output", folder.with_suffix(".json"), "--report", folder.with_suffix(".html"))
    cost = measure(HERDLENS, "dataset", "audit", folder, *outputs)
    return json.loads(folder.with_suffix(".json").read_text())["groups"], vars(cost)


def search_index(folder: Path) -> tuple[list[list[str]], dict[str, float]]:
    """The sets of copies that the search finds with no pair from the embeddings."""
    paths = sorted(folder.rglob("*.jpg"))
    blanks = list(np.random.default_rng(0).random((len(paths), 2)).astype(np.float16))
    with mock.patch.object(Candidates, "_by_embedding", return_value=()):
        pairs = [
            [str(paths[a]), str(paths[b])] for a, b in _near_duplicates(paths, blanks, no_progress)
        ]
    return pairs, {}


def main(scratch: Path, *, index_only: bool) -> None:
    """Generate and search both collections."""
    figures: dict[str, object] = {}
    for count in (4_000, 40_000):
        generate(scratch / str(count), count)
        groups, cost = (search_index if index_only else audit)(scratch / str(count))
        found = {tuple(sorted(int(Path(path).stem) for path in group)) for group in groups}
        planted = {(number - 1, number) for number in range(9, count, 10)}
        figures[f"{count}_photos"] = cost | {
            "planted_copies": len(planted),
            "found": len(found & planted),
            "wrong_groups": len(found - planted),
        }
        record("audit_scale", {"index_only": index_only} | figures)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name), index_only="--index-only" in sys.argv)
