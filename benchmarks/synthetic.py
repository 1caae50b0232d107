"""Whether GAN pictures help. Usage: python benchmarks/synthetic.py PHOTOS RUNS [GAN_EPOCHS]

No one reviews the pictures: every one that copies no training photo is accepted.
"""

import json
import sys
from pathlib import Path

from support.measuring import HERDLENS, measure, record

TASK = "--task=paper-b"
# At the GAN's own size, so that softness does not give a synthetic picture away.
TRAIN = (TASK, "--recipe=mobilenetv2", "--set=input_size=128", "--seeds=3")


def main(photos: str, runs: Path, epochs: str = "500") -> None:
    """Train a GAN, and then one recipe with and without its pictures."""
    gan = runs / "gan"
    measure(HERDLENS, "gan", "train", photos, TASK, "--epochs", epochs, "-o", gan)
    measure(HERDLENS, "gan", "generate", gan)
    copies = json.loads((gan / "candidates.json").read_text())
    decisions = {path: "reject" if copy else "accept" for path, copy in copies.items()}
    (gan / "decisions.json").write_text(json.dumps(decisions))
    measure(HERDLENS, "gan", "accept", gan, gan / "decisions.json")

    figures: dict[str, object] = {"gan_epochs": int(epochs)}
    figures |= {"pictures": len(copies), "copies": sum(copies.values())}
    # The pictures lengthen an epoch by two thirds, so these make about as many steps.
    arms = {"without": ["--epochs=3"], "with": ["--epochs=2", f"--synthetic={gan}"]}
    for name, options in arms.items():
        measure(HERDLENS, "train", photos, *TRAIN, *options, "-o", runs / f"{name}-gan")
        figures[name] = json.loads((runs / f"{name}-gan" / "summary.json").read_text())["figures"]
    record("synthetic", figures)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), *sys.argv[3:])
