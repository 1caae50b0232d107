"""Adapting to 500 photos on a laptop's processor. Usage: python benchmarks/adaptation.py PHOTOS

The photos are `train` photos enlarged to 12 MP. None is of anything but cattle, and the healthy
feet stand in for a new condition. The arithmetic is held to fp32 and, in PyTorch, to AVX2.
"""

import os
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

from PIL import Image
from support.measuring import HERDLENS, measure, record

import herdlens

COUNTS = {"healthy-skin": 200, "healthy-mouth": 60, "lsd-skin": 100, "fmd-mouth": 100}
NEW = "healthy-foot"


def main(photos: Path, scratch: Path) -> None:
    """Time `herdlens train`, and screen the `test` photos with its model and the built-in one."""
    for kind, count in (COUNTS | {NEW: 40}).items():
        folder = scratch / "photos" / ("new" if kind == NEW else kind)
        folder.mkdir(parents=True)
        for path in random.Random(0).sample(sorted((photos / "train" / kind).iterdir()), count):
            with Image.open(path) as photo:
                scale = (12e6 / (photo.width * photo.height)) ** 0.5
                size = (round(photo.width * scale), round(photo.height * scale))
                large = photo.convert("RGB").resize(size, Image.Resampling.BILINEAR)
            large.save(folder / f"{path.stem}.jpg", quality=90)
    os.environ |= {"ATEN_CPU_CAPABILITY": "avx2", "ONEDNN_MAX_CPU_ISA": "AVX2"}
    os.environ |= {"MKL_ENABLE_INSTRUCTIONS": "AVX2", "XDG_CACHE_HOME": str(scratch)}
    options = ("--label=new=other-condition", "--set=mixed_precision=false")
    cost = measure(HERDLENS, "train", scratch / "photos", *options, "-o", scratch / "run")

    figures: dict[str, object] = {"cost": cost}
    for name, model in (("built-in", None), ("adapted", scratch / "run" / "model.onnx")):
        screener = herdlens.Screener(model)
        figures[name] = {
            folder.name: Counter(
                "new" if result.reason == "new" else result.finding.value
                for result in screener.screen_many(folder)
            )
            for folder in sorted((photos / "test").iterdir())
        }
    record("adaptation", figures)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), Path(temporary))
