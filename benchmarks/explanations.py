"""The deletion test. Usage: python benchmarks/explanations.py PHOTOS RUN..."""

import json
import sys
import tempfile
from pathlib import Path

from support.measuring import HERDLENS, measure, record


def main(photos: Path, runs: list[str], output: Path) -> None:
    """Explain the built-in model and each run on every other LSD and FMD photo of `val`."""
    sick = sorted(path for kind in ("fmd", "lsd") for path in photos.glob(f"val/{kind}-*/*"))[::2]
    figures: dict[str, object] = {"photos": len(sick)}
    for run in ("built-in", *runs):
        measure(HERDLENS, "explain", run, *sick, "--output", output)
        figures[Path(run).name] = json.loads(output.read_text())
    record("explanations", figures)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), sys.argv[2:], Path(scratch, "explanation.json"))
