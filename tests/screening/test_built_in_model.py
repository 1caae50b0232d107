"""The shipped model on real photos."""

import csv

import numpy as np
import pytest
from pictures import encoded
from PIL import Image, ImageFilter

from herdlens.screening.findings import FLAGGED
from herdlens.screening.perceptual_hash import HashIndex, perceptual_hash

COLLECTIONS = ("cattle-photos", "farm-photos")
TRUTH = {"lsd": "lsd", "fmd": "fmd", "healthy": "no-signs", "other": "other-condition"}


@pytest.fixture(scope="module")
def sample(shared, built_in):
    """Two `test` photos of each class: a model is more stable on those that it has learned."""
    folders = [f for name in COLLECTIONS for f in sorted((shared / name / "test").iterdir())]
    photos = [Image.open(path).convert("RGB") for f in folders for path in sorted(f.iterdir())[:2]]
    metadata = built_in.model.metadata
    for hashes in map(HashIndex, (metadata.training_hashes, metadata.calibration_hashes)):
        assert not any(perceptual_hash(photo) in hashes for photo in photos)
    return photos


def test_accuracy_through_the_command_line(shared, run, tmp_path):
    assert run("screen", shared / "cattle-photos" / "test", "-o", tmp_path / "r.csv").code == 0
    with (tmp_path / "r.csv").open() as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        row["truth"] = TRUTH.get(row["path"].split("/")[-2].split("-")[0], "not-cattle")
        largest = max((c for c in row if c.startswith("p_")), key=lambda c: float(row[c]))
        row["wrong"] = largest[2:].replace("_", "-") != row["truth"]

    def share(truths, findings):
        return np.mean([row["finding"] in findings for row in rows if row["truth"] in truths])

    assert len(rows) == 709
    assert sum(row["wrong"] for row in rows) <= 32
    assert share(("lsd", "fmd"), ("no-signs", "not-cattle")) <= 0.03
    assert share(("no-signs",), ("no-signs",)) >= 0.85
    assert share(("no-signs",), ("lsd", "fmd")) <= 0.03
    assert share(("not-cattle",), ("lsd", "fmd")) <= 0.01


def test_badly_blurred_photos_are_never_cleared(built_in, sample):
    radii = (0.012, 0.03, 0.1)
    blurred = (p.filter(ImageFilter.GaussianBlur(r * max(p.size))) for p in sample for r in radii)
    findings = {result.finding for result in built_in.screen_many(map(encoded, blurred))}
    assert findings.isdisjoint({"no-signs", "not-cattle"})


def test_photos_at_a_quarter_of_their_brightness_are_flagged_or_retaken(built_in, sample):
    for result in built_in.screen_many(np.asarray(photo) // 4 for photo in sample):
        assert result.finding in FLAGGED or result.reason == "too dark"


def test_the_model_describes_itself_in_plain_words(built_in):
    assert built_in.model.metadata.card.description.startswith(
        "This model looks for signs of lumpy skin disease and foot-and-mouth disease in cattle."
    )


def test_neighbours_and_invisible_changes_do_not_move_an_answer(built_in, sample):
    rng = np.random.default_rng(0)
    for photo, together in zip(sample, built_in.screen_many(sample), strict=True):
        assert built_in.screen(photo).probabilities == together.probabilities
        pixels = np.asarray(photo)
        nudged = built_in.screen(pixels ^ (rng.random(pixels.shape) < 0.01).astype(np.uint8))
        assert nudged.probabilities == pytest.approx(together.probabilities, abs=0.02)
