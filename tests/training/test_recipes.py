"""Each recipe against its paper, and from photos to an evaluated model file."""

import dataclasses
import json
import shutil

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pictures import LABELS, class_folders, picture

from herdlens.dataset.collection import read_collection
from herdlens.errors import CollectionError
from herdlens.files.progress import no_progress
from herdlens.training.config.recipes import RECIPES
from herdlens.training.config.schema import AffineAugmentation
from herdlens.training.data.augmentation import affine_view
from herdlens.training.data.split import prepare
from herdlens.training.models.network import Network
from herdlens.training.models.param_groups import create_optimiser, set_train_mode

PAPER_A = {
    "vit": ("vit_base_patch16_224", 3e-4, 50),
    "vit-gentle": ("vit_base_patch16_224", 3e-5, 15),
    "mobilenetv2": ("mobilenetv2_100", 3e-4, 50),
    "densenet201": ("densenet201", 3e-4, 50),
    "xception": ("legacy_xception", 3e-4, 50),
    "resnetv2": ("resnetv2_50", 3e-4, 50),
}
# The optimiser and its numbers, stochastic depth, label smoothing, and the frozen layers.
PAPER_B = {
    "vgg16": (torch.optim.AdamW, {"lr": 1e-4, "weight_decay": 0.01, "betas": (0.9, 0.999)}, 0, 0),
    "resnet50": (torch.optim.SGD, {"lr": 0.005, "weight_decay": 0, "momentum": 0.9}, 0.2, 0),
    "inceptionv3": (torch.optim.SGD, {"lr": 0.005, "weight_decay": 0, "momentum": 0.9}, 0, 0.1),
}
FROZEN = {
    "vgg16": ("features.0.",),
    "resnet50": ("conv1", "bn1", "layer1", "layer2", *(f"layer3.{n}" for n in range(4))),
    "inceptionv3": ("Conv2d_", "Mixed_5", "Mixed_6"),
}
TINY = ("--epochs", 1, "--set", "pretrained=false", "--set", "batch_size=12")


def ready(name):
    """The recipe's network as training would start it, with no memory behind its weights."""
    with torch.device("meta"):
        network = Network(dataclasses.replace(RECIPES[name], pretrained=False), 6)
    set_train_mode(network)
    return network


def groups_of(network):
    optimiser = create_optimiser(network)
    assert sum(len(g["params"]) for g in optimiser.param_groups) == sum(
        p.requires_grad for p in network.parameters()
    )
    return type(optimiser), optimiser.param_groups


@pytest.mark.parametrize("name", PAPER_A)
def test_paper_a_recipes_follow_the_paper(name):
    recipe, network = RECIPES[name], ready(name)
    backbone, lr, epochs = PAPER_A[name]
    assert (recipe.backbone.partition(".")[0], recipe.epochs) == (backbone, epochs)
    assert (recipe.pretrained, recipe.input_size, recipe.batch_size) == (True, 224, 32)
    assert (recipe.schedule, recipe.warmup, recipe.clip, recipe.label_smoothing) == (
        "cosine",
        0,
        0,
        0,
    )
    assert (recipe.scaling, recipe.sampling_power, recipe.passes) == ("signed", 1, 1)
    assert recipe.augmentation == AffineAugmentation(flip=True, max_degrees=10)
    assert network.patch_head is None
    assert all(parameter.requires_grad for parameter in network.parameters())
    kind, groups = groups_of(network)
    assert kind is torch.optim.AdamW
    assert {(group["lr"], group["weight_decay"]) for group in groups} == {(lr, 1e-4)}


@pytest.mark.parametrize("name", PAPER_B)
def test_paper_b_recipes_follow_the_paper(name):
    recipe, network = RECIPES[name], ready(name)
    optimiser, numbers, depth, smoothing = PAPER_B[name]
    assert (recipe.pretrained, recipe.input_size, recipe.batch_size) == (True, 224, 32)
    assert (recipe.epochs, recipe.schedule, recipe.keep) == (200, "plateau", "best")
    assert (recipe.plateau_factor, recipe.plateau_epochs, recipe.stop_after) == (0.2, 10, 20)
    assert (recipe.scaling, recipe.label_smoothing) == ("unit", smoothing)
    assert recipe.augmentation == AffineAugmentation(
        max_degrees=35, shift=0.3, zoom=0.3, brightness=0.4, channel_shift=60, fill="nearest"
    )
    assert max(getattr(m, "drop_prob", 0) for m in network.modules()) == pytest.approx(depth)
    kind, groups = groups_of(network)
    assert kind is optimiser
    assert all(group[key] == value for group in groups for key, value in numbers.items())
    for path, parameter in network.backbone.named_parameters():
        assert parameter.requires_grad != path.startswith(FROZEN[name]), path
    for path, module in network.backbone.named_modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            assert module.training != path.startswith(FROZEN[name]), path
    assert recipe in RECIPES["ensemble"].members


@pytest.mark.parametrize(("name", "black", "white"), [("mobilenetv2", -1, 1), ("resnet50", 0, 1)])
def test_pixels_are_scaled_as_each_paper_says(name, black, white):
    network = Network(dataclasses.replace(RECIPES[name], pretrained=False, input_size=32), 2)
    assert ((torch.tensor([0, 255]) - network.mean) / network.std).flatten().tolist() == [
        black,
        white,
    ]


def screens_and_evaluates(run, photos, folder):
    model = folder / "model.onnx"
    screened = run("screen", photos / "test", "--model", model, "-o", folder / "results.json")
    assert screened.code == 0
    for row in json.loads((folder / "results.json").read_text()):
        assert None not in (row["p_lsd"], row["p_fmd"], row["p_no_signs"])
        assert (row["p_not_cattle"] is None) == (folder.name != "adapt")
        assert row["model"].startswith(folder.name)
    output = folder / "scores.json"
    assert run("evaluate", photos, "--model", model, "--stress-photos", 0, "-o", output).code == 0
    assert json.loads(output.read_text())["models"][0]["scores"]["photos"] == 6


@pytest.mark.parametrize("name", [*PAPER_A, "dinov2", "adapt"])
def test_a_recipe_runs_from_photos_to_evaluate(run, photos, tmp_path, name):
    size = (
        ()
        if name == "adapt"
        else ("--set", "input_size=42" if name == "dinov2" else "input_size=48")
    )
    folder = tmp_path / name
    assert run("train", photos, "--recipe", name, *TINY, *size, "-o", folder).code == 0
    screens_and_evaluates(run, photos, folder)
    shutil.rmtree(folder)  # Up to a gigabyte.


def test_paper_b_runs_from_photos_to_evaluate(run, photos, tmp_path):
    command = ("train", photos, *TINY, "--set", "input_size=80", "--recipe")
    assert run(*command, "resnet50", "-o", tmp_path / "resnet50").code == 0
    folder = tmp_path / "ensemble"
    outcome = run(*command, "ensemble", "--reuse", tmp_path / "resnet50", "-o", folder)
    assert outcome.code == 0
    assert "Training resnet50" not in outcome.words
    record = json.loads((folder / "ensemble.json").read_text())
    assert [member["folder"] for member in record["members"]] == [
        "vgg16",
        "../resnet50",
        "inceptionv3",
    ]
    assert sum(member["weight"] for member in record["members"]) == pytest.approx(1)
    assert (record["split"], len(record["ablation"])) == ("test", 8)
    assert "without vgg16" in outcome.words
    for each in (folder / "vgg16", folder / "inceptionv3", tmp_path / "resnet50", folder):
        screens_and_evaluates(run, photos, each)
    # The one file gives what the ablation worked out from the members' own files.
    scores = json.loads((folder / "scores.json").read_text())["models"][0]["scores"]["by_class"]
    for name in ("accuracy", "calibration_error"):
        assert scores["overall"][name]["value"] == pytest.approx(
            record["ablation"][0][name], abs=1e-3
        )
    shutil.rmtree(tmp_path)


def test_the_papers_tasks_have_their_classes_and_ratios(tmp_path):
    counts = {"lsd-skin": 20, "healthy-skin": 10, "healthy-mouth:healthy-skin": 10, "fmd-mouth": 3}
    photos = read_collection(class_folders(tmp_path, counts)).photos
    split = prepare(photos, "paper-a", 0, no_progress, print)
    assert [label.name for label in split.classes()] == ["healthy", "lsd-skin"]
    assert [len(split.part(name)) for name in ("train", "val", "test")] == [30, 6, 4]
    with pytest.raises(CollectionError, match="also needs photos of: fmd-foot, healthy-foot"):
        prepare(photos, "paper-b", 0, no_progress, print)


def test_a_papers_task_never_trains_on_a_given_test_split(photos):
    split = prepare(read_collection(photos).photos, "paper-a", 0, no_progress, print)
    assert all((photo.split == "test") == photo.name.startswith("test") for photo in split.photos)
    assert LABELS["fmd-mouth"] not in split.classes()


@given(st.integers(0, 2**32))
def test_affine_views_stay_within_their_settings(seed):
    rng, photo = np.random.default_rng(seed), np.array(picture(size=(48, 48)))
    assert (affine_view(photo, AffineAugmentation(), rng) == photo).all()
    spot = np.zeros((101, 101, 3), np.uint8)
    spot[48:53, 48:53] = 255
    rows, columns = affine_view(spot, AffineAugmentation(shift=0.3), rng)[..., 0].nonzero()
    assert max(abs(rows.mean() - 50), abs(columns.mean() - 50)) <= 31
    grey = np.full((32, 32, 3), 100, np.uint8)
    view = affine_view(grey, RECIPES["vgg16"].augmentation, rng)
    assert 60 <= view.min() == view.max() <= 140  # The nearest fill adds no black corners.
