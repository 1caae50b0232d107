"""Speed and memory of screening. Usage: python benchmarks/screening.py PHOTOS"""

import itertools
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import timm
import torch
from measuring import HERDLENS, measure, record
from PIL import Image

import herdlens
from herdlens.files.parallel import map_in_order
from herdlens.screening.decoding.decode import Pixels, decode
from herdlens.screening.model import Model, open_session
from herdlens.training.config.recipes import RECIPES
from herdlens.training.config.schema import EnsembleRecipe
from herdlens.training.data.images import evenly_spaced
from herdlens.training.ensemble.weighted_mean import Ensemble
from herdlens.training.export.onnx_graph import export_network
from herdlens.training.models.network import Network

LARGE_PHOTOS = 100
PAPER_PHOTOS = 30  # The papers' networks take the same time on any photo.


def enlarge(sources: list[Path], folder: Path) -> list[Path]:
    """12 MP JPEGs with a sensor's grain, so that they are as heavy as a phone's."""
    folder.mkdir()
    grain = np.random.default_rng(0).normal(0, 4, (3000, 4000, 1)).astype(np.int16)
    for number, source in enumerate(sources):
        pixels = np.asarray(Image.open(source).convert("RGB").resize((4000, 3000))) + grain
        large = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
        large.save(folder / f"{number}.jpg", quality=92)
    return sorted(folder.iterdir())


def plain_vit(network: torch.nn.Module, paths: list[Path]) -> None:
    """The baseline: a full Pillow decode, then ViT-B/16 in PyTorch. Weights do not affect speed."""
    with torch.inference_mode():
        for path in paths:
            pixels = np.array(Image.open(path).resize((224, 224), Image.Resampling.BILINEAR))
            network(torch.from_numpy(pixels).permute(2, 0, 1)[None] / 127.5 - 1)


def decode_alone(paths: list[Path]) -> None:
    """Reading photos as screening does, on every core, with no model."""
    list(map_in_order(lambda path: decode(path, 224).size, paths))


def milliseconds(work: Callable[[Pixels], object], photos: list[Pixels]) -> float:
    """The mean for one photo at a time."""
    work(photos[0])
    started = time.perf_counter()
    with torch.inference_mode():
        for photo in photos:
            work(photo)
    return round(1000 * (time.perf_counter() - started) / len(photos), 2)


def networks(test: list[Path]) -> dict[str, float]:
    """Decoded photos through the built-in model and the papers', whose weights do not matter."""
    photos, model = [decode(path, 224).pixels.copy() for path in test], Model()
    figures = {"built_in": milliseconds(lambda photo: model.predict(photo, 224), photos)}
    for name in ("vit", "ensemble"):
        recipe = RECIPES[name]
        parts = recipe.members if isinstance(recipe, EnsembleRecipe) else [recipe]
        members = [Network(replace(part, pretrained=False), 8).eval() for part in parts]
        paper = Ensemble(members, [1 / 3] * 3) if name == "ensemble" else members[0]
        figures |= _both_runtimes(name, paper, photos[:PAPER_PHOTOS])
    return figures


def _both_runtimes(name: str, network: torch.nn.Module, photos: list[Pixels]) -> dict[str, float]:
    session = open_session(export_network(network, 224, "fp32").SerializeToString())
    return {
        f"{name}_pytorch": milliseconds(lambda p: network(torch.from_numpy(p)[None]), photos),
        f"{name}_onnx_runtime": milliseconds(lambda p: session.run(None, {"photo": p}), photos),
    }


def per_second(work: Callable[[list[Path]], object], paths: list[Path]) -> float:
    """Photos a second."""
    started = time.perf_counter()
    work(paths)
    return round(len(paths) / (time.perf_counter() - started), 1)


def main(photos: Path, scratch: Path) -> None:
    """Run everything."""
    sources = sorted(photos.rglob("*.jpg"))
    large = enlarge(evenly_spaced(sources, LARGE_PHOTOS), scratch / "large")
    screen = (HERDLENS, "screen", "--output", scratch / "results.csv")
    extras = ("--heatmaps", scratch / "maps", "--report", scratch / "gallery.html")
    screener, vit = herdlens.Screener(), timm.create_model("vit_base_patch16_224").eval()
    figures: dict[str, object] = {
        "milliseconds_a_decoded_photo": networks(sources),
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
            "pillow_and_pytorch_vit_b": per_second(partial(plain_vit, vit), large[::4]),
            "decoding_alone": per_second(decode_alone, large),
        },
    }
    for count in (300, 3_000):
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
