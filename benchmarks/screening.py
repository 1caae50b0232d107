"""Speed and memory of screening. Usage: python benchmarks/screening.py PHOTOS"""

import itertools
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import timm
import torch
from measuring import HERDLENS, measure, record
from PIL import Image

import herdlens

LARGE_PHOTOS = 100


def enlarge(sources: list[Path], folder: Path) -> list[Path]:
    """12 MP JPEGs with a sensor's grain, so that they are as heavy as a phone's."""
    folder.mkdir()
    grain = np.random.default_rng(0).normal(0, 4, (3000, 4000, 1)).astype(np.int16)
    for number, source in enumerate(sources):
        pixels = np.asarray(Image.open(source).convert("RGB").resize((4000, 3000))) + grain
        large = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
        large.save(folder / f"{number}.jpg", quality=92)
    return sorted(folder.iterdir())


def plain_vit(paths: list[Path]) -> None:
    """The baseline: a full Pillow decode, then ViT-B/16 in PyTorch. Weights do not affect speed."""
    network = timm.create_model("vit_base_patch16_224").eval()
    with torch.inference_mode():
        for path in paths:
            pixels = np.array(Image.open(path).resize((224, 224), Image.Resampling.BILINEAR))
            network(torch.from_numpy(pixels).permute(2, 0, 1)[None] / 127.5 - 1)


def per_second(work: Callable[[list[Path]], object], paths: list[Path]) -> float:
    """Photos a second."""
    started = time.perf_counter()
    work(paths)
    return round(len(paths) / (time.perf_counter() - started), 1)


def main(photos: Path, scratch: Path) -> None:
    """Run everything."""
    sources = sorted(photos.rglob("*.jpg"))
    large = enlarge(sources[:: len(sources) // LARGE_PHOTOS][:LARGE_PHOTOS], scratch / "large")
    screen = (HERDLENS, "screen", "--output", scratch / "results.csv")
    extras = ("--heatmaps", scratch / "maps", "--report", scratch / "gallery.html")
    screener = herdlens.Screener()
    figures: dict[str, object] = {
        "megabytes_a_photo": round(statistics.mean(p.stat().st_size for p in large) / 1e6, 1),
        "cold_start_seconds": statistics.median(
            measure(HERDLENS, "screen", path).seconds for path in large[:9]
        ),
        "12_mp_photos_a_second": {
            "command": per_second(lambda _: measure(*screen, scratch / "large"), large),
            "with_heatmaps_and_gallery": per_second(
                lambda _: measure(*screen, scratch / "large", *extras), large
            ),
            "screen_many": per_second(lambda paths: list(screener.screen_many(paths)), large),
            "screen_in_a_loop": per_second(lambda paths: list(map(screener.screen, paths)), large),
            "pillow_and_pytorch_vit_b": per_second(plain_vit, large),
        },
    }
    for count in (1_000, 10_000):
        folder = scratch / str(count)
        folder.mkdir()
        for number, source in zip(range(count), itertools.cycle(sources)):
            # One in ten is a 12 MP photo.
            target = source if number % 10 else large[number // 10 % len(large)]
            os.symlink(target.resolve(), folder / f"{number}.jpg")
        figures[f"{count}_jpegs"] = measure(*screen, folder)
    record("screening", figures)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(sys.argv[1]), Path(name))
