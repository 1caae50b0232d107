"""Every export of one run. Usage: python benchmarks/exports.py RUN"""

import json
import sys
import tempfile
from pathlib import Path

from support.measuring import HERDLENS, measure, record

EXPORTS = {
    "fp32.onnx": ["--format=onnx-fp32"],
    "fp16.onnx": ["--format=onnx-fp16"],
    "int8.onnx": ["--format=onnx-int8"],
    "model.pte": ["--format=pte"],
    "pruned.onnx": ["--format=onnx-int8", "--prune=0.4", "--epochs=2"],
}


def main(run: str, scratch: Path) -> None:
    """Keep what `herdlens export` reports."""
    figures: dict[str, object] = {"run": Path(run).name}
    for name, options in EXPORTS.items():
        outputs = ("--output", scratch / name, "--figures", scratch / "figures.json")
        measure(HERDLENS, "export", run, *options, *outputs)
        figures[name] = json.loads((scratch / "figures.json").read_text())
    record("exports", figures)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(sys.argv[1], Path(temporary))
