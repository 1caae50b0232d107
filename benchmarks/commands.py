"""The toolkit's commands. Usage: python benchmarks/commands.py MESSY_PHOTOS

The small input is one photo or a few. The large one is the whole folder.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from support.measuring import HERDLENS, measure, record

from herdlens.dataset.collection import read_collection
from herdlens.training.data.images import evenly_spaced

FEW = 24


def main(photos: Path, scratch: Path) -> None:
    """Time each as a whole process."""
    listed = sorted(read_collection(photos).photos, key=lambda photo: photo.label.name)
    for number, photo in enumerate(evenly_spaced(listed, FEW)):
        (scratch / "few" / photo.label.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(photo.path, scratch / "few" / photo.label.name / f"{number}.jpg")
    one, run = listed[0].path, scratch / "few-run"
    commands: dict[str, tuple[str | Path, ...]] = {
        "--help": ("--help",),
        "app": ("app", "--output", scratch / "site"),
        "explain, one photo": ("explain", "built-in", one, "--report", scratch / "maps.html"),
    }
    for size, source in (("few", scratch / "few"), ("all", photos)):
        out = f"{scratch / size}-"
        commands |= {
            f"dataset audit, {size}": ("dataset", "audit", source, "--report", f"{out}audit.html"),
            f"dataset split, {size}": ("dataset", "split", source, "--output", f"{out}split"),
            f"evaluate, {size}": ("evaluate", source, "--report", f"{out}report.html"),
            f"train --recipe debug, {size}": ("train", source, "--recipe=debug", "-o", f"{out}run"),
        }
    commands["export, few"] = ("export", run, "--format=onnx-fp16", "-o", scratch / "half.onnx")
    figures: dict[str, object] = {"photos": {"few": FEW, "all": len(listed)}}
    record("commands", figures | {name: measure(HERDLENS, *c) for name, c in commands.items()})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(sys.argv[1]), Path(name))
