import dataclasses

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pictures import LABELS
from PIL import Image

from herdlens.dataset.collection import Photo
from herdlens.files.progress import no_progress
from herdlens.training.config.recipes import DEBUG
from herdlens.training.config.schema import FieldAugmentation
from herdlens.training.data import corruptions
from herdlens.training.data.close_ups import CloseUp, find_close_ups
from herdlens.training.data.loaders import TrainLoader
from herdlens.training.data.views import FieldViews
from herdlens.training.models.network import Network

SKIN, SORE = LABELS["healthy-skin"], LABELS["fmd-mouth"]
MOUTH = dataclasses.replace(SKIN, name="healthy-mouth", body_part="mouth")
CORRUPTIONS = [
    corruptions.add_border,
    corruptions.add_clutter,
    corruptions.add_mud,
    corruptions.degrade,
    corruptions.zoom_out,
]


def photo(folder, label, colour, red=None):
    image = Image.new("RGB", (128, 128), colour)
    if red:
        image.paste("red", red)
    path = folder / f"{len(list(folder.iterdir()))}.png"
    image.save(path)
    return Photo(path, path.name, label)


@given(st.sampled_from(CORRUPTIONS), st.integers(64, 128), st.integers(0, 2**32))
def test_a_corruption_changes_a_copy_and_keeps_its_size(corrupt, size, seed):
    pixels = np.random.default_rng(0).integers(0, 256, (size, size, 3), np.uint8)
    view, rng = Image.fromarray(pixels), np.random.default_rng(seed)
    corrupted = np.stack([corrupt(view, rng) for _ in range(4)])
    assert corrupted.shape == (4, size, size, 3)
    assert (np.abs(corrupted.astype(int) - pixels) > 10).mean() > 0.002
    assert (np.asarray(view) == pixels).all()


def test_a_mouth_in_a_whole_animal_becomes_a_healthy_mouth(tmp_path):
    whole = photo(tmp_path, SKIN, "green", red=(96, 0, 128, 32))
    photos = [whole, *(photo(tmp_path, SKIN, "green") for _ in range(3))]
    photos += [photo(tmp_path, label, "red") for label in (MOUTH, SORE)]
    torch.manual_seed(0)
    found = find_close_ups(Network(DEBUG, 1), photos, torch.device("cpu"), no_progress)
    (window,) = (window for window in found[MOUTH] if window.photo == whole)
    assert (window.x, window.y, window.side) == (0.875, 0.125, 0.25)
    assert [window.photo for window in found[SORE]] == [photos[-1]]


def test_a_distant_view_leaves_doubt_on_the_healthy_and_none_on_the_sick(tmp_path):
    photos = [photo(tmp_path, label, "brown") for label in (SKIN, SORE)]
    recipe = dataclasses.replace(
        DEBUG, augmentation=FieldAugmentation(far_chance=1), sampling_power=1
    )
    targets = TrainLoader(photos, [SKIN, SORE], recipe)[0].targets
    assert targets.unique(dim=0).flatten().tolist() == pytest.approx([0, 1, 0.7, 0.3])


@pytest.mark.parametrize("kind", ["graft_chance", "inset_chance"])
def test_sick_and_healthy_photos_are_set_into_healthy_ones_alike(tmp_path, kind):
    host, sore = photo(tmp_path, MOUTH, "blue"), photo(tmp_path, SORE, "red")
    guest, goat = photo(tmp_path, SKIN, "lime"), photo(tmp_path, LABELS["not-cattle"], "red")
    windows = {each.label: [CloseUp(each, 0.5, 0.5, 0.5)] for each in (host, sore, guest)}
    plain = FieldAugmentation(colour=0, grey_chance=0, dim_chance=0, max_degrees=0, **{kind: 1})
    views, rng = FieldViews([host, sore, guest], windows, plain, 64), np.random.default_rng(0)
    for _ in range(20):
        view = views.draw(sore, rng)
        reddish = (view.pixels[..., 0] > 70).mean()
        assert 0.02 < reddish < 0.95  # The lesion is there, and so is its host.
        assert not view.whole
        assert not views.draw(guest, rng).whole
        assert (views.draw(goat, rng).pixels.argmax(2) == 0).mean() > 0.95
