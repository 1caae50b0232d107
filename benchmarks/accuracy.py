"""The model card's figures. Usage: python benchmarks/accuracy.py PHOTOS"""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

from measuring import HERDLENS, measure, record


def compact(figures: Any) -> Any:
    """Each estimate on one line, and none that is undefined."""
    if not isinstance(figures, dict):
        return figures
    if "value" not in figures:
        return {name: short for name, inner in figures.items() if (short := compact(inner))}
    if figures["value"] is None:
        return None
    count = f"{figures['count']}/{figures['of']} = " if "of" in figures else ""
    return f"{count}{figures['value']} ({figures['low']} to {figures['high']})"


def main(photos: str, output: Path) -> None:
    """Run `herdlens evaluate`, and keep its totals."""
    cost = measure(HERDLENS, "evaluate", photos, "--output", output)
    (model,) = json.loads(output.read_text())["models"]
    scores = model["scores"]
    kept = {name: scores[name] for name in ("headline", "answers", "screening")}
    kept |= {"overall": scores["by_finding"]["overall"], "conditions": model["conditions"]}
    record("accuracy", {"cost": cost, **compact(kept | {"by": model["by"]})})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], Path(scratch, "evaluation.json"))
