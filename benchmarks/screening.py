"""Speed and memory of screening. Usage: python benchmarks/screening.py COLLECTION/SPLIT"""

import itertools
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from PIL import Image
from support.measuring import HERDLENS, measure, record

import herdlens
from herdlens.dataset.collection import read_collection
from herdlens.files.parallel import map_in_order
from herdlens.screening.decoding.decode import decode
from herdlens.screening.findings import DISEASES, Finding
from herdlens.training.config.recipes import RECIPES
from herdlens.training.config.schema import EnsembleRecipe
from herdlens.training.data.images import evenly_spaced
from herdlens.training.ensemble.weighted_mean import Ensemble
from herdlens.training.export.onnx_graph import export_network
from herdlens.training.models.network import Network

LARGE_PHOTOS = 60
PAPER_PHOTOS = 20  # The papers' networks take the same time on any photo.


def enlarge(sources: Sequence[Path], folder: Path) -> list[Path]:
    """12 MP JPEGs with a sensor's grain, so that they are as heavy as a phone's."""
    folder.mkdir()
    grain = np.random.default_rng(0).normal(0, 4, (3000, 4000, 1)).astype(np.int16)
    for number, source in enumerate(sources):
        pixels = np.asarray(Image.open(source).convert("RGB").resize((4000, 3000))) + grain
        large = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
        large.save(folder / f"{number}.jpg", quality=92)
    return sorted(folder.iterdir())


def milliseconds(work: Callable[[Sequence[Path]], object], paths: Sequence[Path]) -> float:
    """The mean time a photo."""
    started = time.perf_counter()
    work(paths)
    return round(1000 * (time.perf_counter() - started) / len(paths), 2)


def papers(paths: Sequence[Path]) -> dict[str, float]:
    """The papers' networks alone, in fp32 on every core. Weights do not affect their speed."""
    photos, figures = {path: decode(path, 224).pixels.copy() for path in paths}, {}

    def timed(run: Callable[[np.ndarray], object]) -> float:
        with torch.inference_mode():
            run(photos[paths[0]])
            return milliseconds(lambda each: [run(photos[path]) for path in each], paths)

    def both_runtimes(name: str, network: torch.nn.Module) -> None:
        graph = export_network(network, 224, "fp32").SerializeToString()
        figures[f"{name}_pytorch"] = timed(lambda photo: network(torch.from_numpy(photo)[None]))
        session = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])
        figures[f"{name}_onnx_runtime"] = timed(lambda photo: session.run(None, {"photo": photo}))

    for name in ("vit", "ensemble"):
        recipe = RECIPES[name]
        parts = recipe.members if isinstance(recipe, EnsembleRecipe) else [recipe]
        members = [Network(replace(part, pretrained=False), 8).eval() for part in parts]
        both_runtimes(name, Ensemble(members, [1 / 3] * 3) if members[1:] else members[0])
    return figures


def interfaces(
    screener: herdlens.Screener, paths: Sequence[Path], output: Path
) -> dict[str, float]:
    """Files to results, through each interface. The command's start-up is included."""
    return {
        "photos": len(paths),
        "command": milliseconds(partial(command, output), paths),
        "screen_many": milliseconds(lambda each: list(screener.screen_many(each)), paths),
        "screen_in_a_loop": milliseconds(lambda each: list(map(screener.screen, each)), paths),
    }


def command(output: Path, paths: Sequence[Path], extras: Sequence[str | Path] = ()) -> None:
    """Run `herdlens screen`."""
    measure(HERDLENS, "screen", *paths, "--output", output, *extras)


def main(folder: Path, scratch: Path) -> None:
    """Run everything."""
    photos, screener, output = (
        read_collection(folder).photos,
        herdlens.Screener(),
        scratch / "r.csv",
    )
    mixes = {
        "all": [photo.path for photo in photos],
        "healthy": [photo.path for photo in photos if photo.label.finding == Finding.NO_SIGNS],
        "diseased": [photo.path for photo in photos if photo.label.finding in DISEASES],
    }
    large = enlarge(evenly_spaced(mixes["all"], LARGE_PHOTOS), scratch / "large")
    size = screener.model.metadata.input_size
    extras = ("--heatmaps", scratch / "maps", "--report", scratch / "gallery.html")
    times = {name: interfaces(screener, paths, output) for name, paths in mixes.items()}
    times["12_mp"] = interfaces(screener, large, output) | {
        "with_heatmaps_and_gallery": milliseconds(partial(command, output, extras=extras), large),
        "decoding_alone": milliseconds(
            lambda each: list(map_in_order(lambda path: decode(path, size).size, each)), large
        ),
    }
    figures: dict[str, object] = {
        "milliseconds_a_photo": times | {"papers": papers(mixes["all"][:PAPER_PHOTOS])},
        "megabytes_a_12_mp_photo": round(statistics.mean(p.stat().st_size for p in large) / 1e6, 1),
        "cold_start_seconds": statistics.median(
            measure(HERDLENS, "screen", path).seconds for path in evenly_spaced(large, 9)
        ),
    }
    for count in (300, 3_000):
        links = scratch / str(count)
        links.mkdir()
        for number, source in zip(range(count), itertools.cycle(evenly_spaced(mixes["all"], 300))):
            # One in ten is a 12 MP photo.
            target = source if number % 10 else large[number // 10 % len(large)]
            os.symlink(target.resolve(), links / f"{number}.jpg")
        figures[f"{count}_jpegs"] = measure(HERDLENS, "screen", links, "--output", output)
    record("screening", figures)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(sys.argv[1]), Path(name))
