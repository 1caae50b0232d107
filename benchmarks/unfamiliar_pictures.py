"""Findings on kinds of picture that no cattle collection holds, cut from Debian's packages.

Usage, on Debian 12: python benchmarks/unfamiliar_pictures.py FOLDER

The pictures are kept in FOLDER, and made only if it is not there.
"""

import io
import re
import subprocess
import sys
import tempfile
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from support.measuring import record

import herdlens
from herdlens.training.data.images import evenly_spaced

PACKAGES = (
    "debian-handbook",
    "lomiri-wallpapers-16.04",
    "mate-backgrounds",
    "tuxpaint-stamps-default",
    "ufoai-textures",
)
EACH = 30


def insides(folder: Path) -> list[Image.Image]:
    """The largest squares that lie almost wholly within cut-out photos."""
    squares = []
    for path in sorted(folder.rglob("*.png")):
        if not re.search("cartoon|bovin|cow|bull|mirror", str(path)):
            stamp = Image.open(path).convert("RGBA")
            solid = np.pad(np.asarray(stamp)[..., 3] > 200, 1).astype(np.uint8)
            depth = cv2.distanceTransform(solid, cv2.DIST_C, 3)
            y, x = divmod(int(depth.argmax()), depth.shape[1])
            reach = round(1.15 * float(depth.max()))
            ground = Image.new("RGB", stamp.size, (120, 110, 90))
            ground.paste(stamp, mask=stamp)
            squares.append(ground.crop((x - reach, y - reach, x + reach, y + reach)))
    return sorted(squares, key=lambda square: -square.width)[:EACH]


def textures(archive: Path, pattern: str) -> list[Image.Image]:
    """A game's photographed surfaces, without their relief and gloss maps."""
    with zipfile.ZipFile(archive) as files:
        wanted = rf"(?!.*(_[ngrs]m|sign|decal)).*({pattern})[^/]*\.(jpg|png)"
        names = sorted(name for name in files.namelist() if re.fullmatch(wanted, name))
        return [Image.open(io.BytesIO(files.read(name))) for name in evenly_spaced(names, EACH)]


def middles(folder: Path) -> Iterator[Image.Image]:
    """The middles of wallpapers."""
    for path in evenly_spaced(
        sorted(set(folder.rglob("*.jpg")) - set(folder.rglob("abstract/*"))), EACH
    ):
        width, height = (wallpaper := Image.open(path)).size
        yield wallpaper.crop((0.3 * width, 0.25 * height, 0.7 * width, 0.75 * height))


def make(output: Path, scratch: Path) -> None:
    """Write a folder for each kind."""
    subprocess.run(["apt-get", "download", *PACKAGES], cwd=scratch, check=True)
    for package in scratch.glob("*.deb"):
        subprocess.run(["dpkg", "--extract", package, scratch], check=True)
    share, archive = scratch / "usr/share", next(scratch.rglob("*.pk3"))
    screens = sorted((share / "doc/debian-handbook/html/en-US/images").glob("*.png"))
    kinds = {
        "other animals' skin": insides(share / "tuxpaint/stamps/animals"),
        "food": insides(share / "tuxpaint/stamps/food"),
        "fabric": textures(archive, "carpet|cloth"),
        "bark": textures(archive, "bark"),
        "soil and rock": textures(archive, "mud|dirt|rock"),
        "plants and scenes": middles(share / "backgrounds"),
        "screenshots": map(Image.open, evenly_spaced(screens, EACH)),
    }
    for kind, pictures in kinds.items():
        (output / kind).mkdir(parents=True)
        for number, picture in enumerate(pictures):
            picture.convert("RGB").resize((400, 400)).save(output / kind / f"{number}.png")


def main(folder: Path) -> None:
    """Count the built-in model's findings for each kind."""
    if not folder.exists():
        with tempfile.TemporaryDirectory() as name:
            make(folder, Path(name))
    screener, kinds = herdlens.Screener(), sorted(folder.iterdir())
    findings = {kind.name: Counter(r.finding for r in screener.screen_many(kind)) for kind in kinds}
    record("unfamiliar_pictures", {"findings": findings})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
