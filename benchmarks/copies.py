"""Finding copies, beside cleanvision and imagehash.

Usage: python benchmarks/copies.py PHOTOS GROUPS.csv PEERS_PYTHON

GROUPS.csv has the columns `path` and `group`. PEERS_PYTHON is an interpreter with cleanvision
and imagehash, best kept in an environment of their own.
"""

import csv
import itertools
import json
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from support.measuring import HERDLENS, measure, record

# Each peer writes its sets of copies as an audit does.
_PEER = """
import json, sys
from pathlib import Path
root = Path(sys.argv[1]).resolve()
{}
groups = [[Path(path).relative_to(root).as_posix() for path in group] for group in groups]
Path(sys.argv[2]).write_text(json.dumps(dict(groups=groups)))
"""
_CLEANVISION = """
from cleanvision import Imagelab
lab = Imagelab(data_path=str(root))
lab.find_issues(dict(exact_duplicates={}, near_duplicates={}))
groups = lab.info["exact_duplicates"]["sets"] + lab.info["near_duplicates"]["sets"]
"""
_IMAGEHASH = """
import imagehash, itertools
from PIL import Image
hashes = {path: imagehash.phash(Image.open(path)) for path in root.rglob("*.jpg")}
groups = [(a, b) for a, b in itertools.combinations(hashes, 2) if hashes[a] - hashes[b] <= %d]
"""
PEERS = {"cleanvision": _CLEANVISION} | {f"imagehash_within_{n}": _IMAGEHASH % n for n in (10, 16)}


def pairs(groups: Iterable[list[str]]) -> set[tuple[str, str]]:
    """Every pair within a group."""
    return {pair for group in groups for pair in itertools.combinations(sorted(group), 2)}


def main(photos: str, truth: str, peers_python: str, output: Path) -> None:
    """Run each tool as a whole command, and score its pairs."""
    groups = defaultdict(list)
    with open(truth, encoding="utf-8") as file:
        for row in csv.DictReader(file):
            groups[row["group"]].append(row["path"])
    true = pairs(groups.values())
    commands = {
        name: [peers_python, "-c", _PEER.format(code), photos] for name, code in PEERS.items()
    }
    commands["herdlens"] = [str(HERDLENS), "dataset", "audit", photos, "--output"]
    figures: dict[str, object] = {"true_pairs": len(true)}
    for name, command in commands.items():
        cost = measure(*command, output)
        found = pairs(json.loads(output.read_text())["groups"])
        output.unlink()
        figures[name] = {
            "recall": round(len(found & true) / len(true), 3),
            "precision": round(len(found & true) / max(1, len(found)), 3),
            "seconds": cost.seconds,
        }
    record("copies", figures)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], sys.argv[2], sys.argv[3], Path(scratch, "groups.json"))
