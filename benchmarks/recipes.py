"""Every recipe whose weights download. Usage: python benchmarks/recipes.py PHOTOS RUNS [NAME...]

Each is trained in RUNS for as many epochs as about 20 minutes of one core allow. With names, it
only trains those, so that the work can be shared among cores.
"""

import json
import statistics
import sys
import time
from pathlib import Path

from accuracy import compact
from support.measuring import HERDLENS, measure, record

import herdlens
from herdlens.screening.decoding.decode import decode
from herdlens.screening.model import Model

EPOCHS = {
    "vit": 1,
    "vit-gentle": 1,
    "mobilenetv2": 10,
    "densenet201": 3,
    "vgg16": 1,
    "resnet50": 7,
    "inceptionv3": 10,
}
MEMBERS = ("vgg16", "resnet50", "inceptionv3")


def train(photos: str, runs: Path, name: str) -> float:
    """Train a recipe, unless that is done. Returns the CPU minutes that it took."""
    cost = runs / f"{name}.minutes"
    if not cost.exists():
        reuse = [f"--reuse={runs / member}" for member in MEMBERS]
        options = reuse if name == "ensemble" else [f"--epochs={EPOCHS[name]}"]
        taken = measure(HERDLENS, "train", photos, "--recipe", name, "-o", runs / name, *options)
        cost.write_text(f"{taken.cpu_seconds / 60:.1f}")
    return float(cost.read_text())


def latency(model: Model, photo: Path) -> float:
    """The median milliseconds of the model file on one decoded photo."""
    pixels, times = decode(photo, model.metadata.input_size).pixels, []
    for _ in range(21):
        started = time.perf_counter()
        model.predict(pixels, len(pixels))
        times.append(time.perf_counter() - started)
    return round(1000 * statistics.median(times), 1)


def main(photos: str, runs: Path) -> None:
    """Train what is missing, then evaluate and time every model beside the built-in one."""
    minutes = {name: train(photos, runs, name) for name in (*EPOCHS, "ensemble")}
    files = {"built-in": None} | {name: runs / name / "model.onnx" for name in minutes}
    output = runs / "evaluation.json"
    if not output.exists():
        models = [f"--model={file or name}" for name, file in files.items()]
        measure(HERDLENS, "evaluate", photos, *models, "--stress-photos=0", "--output", output)
    evaluation, rows = json.loads(output.read_text()), {}
    for (name, file), result in zip(files.items(), evaluation["models"], strict=True):
        model = herdlens.Screener(file).model
        rows[name] = {
            "epochs": EPOCHS.get(name),
            "cpu_minutes": minutes.get(name),
            "megabytes": round(model.path.stat().st_size / 1e6, 1),
            "milliseconds": latency(model, next(Path(photos).rglob("*.jpg"))),
            "accuracy": compact(result["scores"]["by_finding"]["overall"]["accuracy"]),
            **compact(result["scores"]["headline"]),
        }
    against = [c for c in evaluation["comparisons"] if c["first"] == "built-in"]
    ensemble = json.loads((runs / "ensemble" / "ensemble.json").read_text())
    record("recipes", {"recipes": rows, "against_built_in": against, "ensemble": ensemble})


if __name__ == "__main__":
    source, folder, *names = sys.argv[1:]
    for only in names:
        train(source, Path(folder), only)
    if not names:
        main(source, Path(folder))
