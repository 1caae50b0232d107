import dataclasses

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pictures import LABELS, picture
from PIL import Image

from herdlens.dataset.collection import Photo
from herdlens.files.progress import no_progress
from herdlens.training.config.recipes import DEBUG
from herdlens.training.config.schema import FieldAugmentation
from herdlens.training.data import corruptions
from herdlens.training.data.close_ups import find_close_ups
from herdlens.training.data.loaders import TrainLoader
from herdlens.training.models.network import Network

SKIN, SORE = LABELS["healthy-skin"], LABELS["fmd-mouth"]
MOUTH = dataclasses.replace(SKIN, name="healthy-mouth", body_part="mouth")
HAZARDS = [corruptions.add_clutter, corruptions.zoom_out, corruptions.degrade, corruptions.add_mud]


def photo(folder, label, colour, red=None):
    image = Image.new("RGB", (128, 128), colour)
    if red:
        image.paste("red", red)
    path = folder / f"{len(list(folder.iterdir()))}.png"
    image.save(path)
    return Photo(path, path.name, label)


@given(st.sampled_from(HAZARDS), st.integers(32, 100), st.integers(0, 2**32))
def test_a_hazard_keeps_the_size_and_leaves_the_original_alone(hazard, size, seed):
    view = picture(size=(size, size))
    before = view.tobytes()
    assert np.asarray(hazard(view, np.random.default_rng(seed))).shape == (size, size, 3)
    assert view.tobytes() == before


def test_a_mouth_in_a_whole_animal_becomes_a_healthy_mouth(tmp_path):
    whole = photo(tmp_path, SKIN, "green", red=(96, 0, 128, 32))
    photos = [whole, *(photo(tmp_path, SKIN, "green") for _ in range(3))]
    photos += [photo(tmp_path, label, "red") for label in (MOUTH, SORE)]
    torch.manual_seed(0)
    found = find_close_ups(Network(DEBUG, 1), photos, torch.device("cpu"), no_progress)
    (window,) = (window for window in found[MOUTH] if window.photo == whole)
    assert (window.x, window.y, window.side) == (0.875, 0.125, 0.25)
    assert SORE not in found


def test_a_distant_view_leaves_doubt_on_the_healthy_and_none_on_the_sick(tmp_path):
    photos = [photo(tmp_path, label, "brown") for label in (SKIN, SORE)]
    recipe = dataclasses.replace(
        DEBUG, augmentation=FieldAugmentation(far_chance=1), sampling_power=1
    )
    targets = TrainLoader(photos, [SKIN, SORE], recipe)[0][1]
    assert targets.unique(dim=0).flatten().tolist() == pytest.approx([0, 1, 0.7, 0.3])
