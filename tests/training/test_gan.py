import json
import shutil

import pytest
import torch
from pictures import class_folders, picture, save
from PIL import Image
from torch import nn

from herdlens.dataset import synthetic
from herdlens.dataset.collection import read_collection
from herdlens.evaluation.photo_selection import select
from herdlens.files.progress import no_progress
from herdlens.screening.model import Model
from herdlens.training.data.split import prepare
from herdlens.training.engine.context import Context
from herdlens.training.gan import candidates
from herdlens.training.gan.networks import Discriminator, Generator
from herdlens.training.gan.trainer import GanSettings, pixels_of, train_gan


@pytest.fixture
def gan(run, photos, tmp_path):
    assert run("gan", "train", photos, "--epochs", 2, "-o", tmp_path / "gan").code == 0
    assert "Drew 6 pictures" in run("gan", "generate", tmp_path / "gan", "--count", 3).words
    return tmp_path / "gan"


def decide(run, gan, decisions):
    (gan / "decisions.json").write_text(json.dumps(decisions))
    return run("gan", "accept", gan, gan / "decisions.json")


def test_the_networks_follow_the_paper():
    generator, judge = Generator(3), Discriminator(3)
    up = [m.in_channels for m in generator.modules() if isinstance(m, nn.ConvTranspose2d)]
    down = [m.out_channels for m in judge.modules() if isinstance(m, nn.Conv2d)]
    assert (up, down) == ([512, 256, 128, 64], [32, 64, 128, 256, 256])
    for network in (generator, judge):
        assert {m.negative_slope for m in network.modules() if isinstance(m, nn.LeakyReLU)} == {0.2}
        assert any(isinstance(module, nn.BatchNorm2d) for module in network.modules())
    assert generator(torch.zeros(2, 128), torch.tensor([0, 2])).shape == (2, 3, 128, 128)
    assert GanSettings() == GanSettings(epochs=500, batch_size=32, lr=2e-4)


def test_a_continued_gan_equals_an_unbroken_one_and_learns_only_diseased_train_photos(photos, gan):
    collection, other = read_collection(photos).photos, gan.with_name("other")
    for epochs in (1, 2):
        train_gan(collection, GanSettings(epochs=epochs), other, Context())
    first, second = (torch.load(folder / "gan.pt")["generator"] for folder in (gan, other))
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    learned = {photo.path.parts[-3:-1] for photo in read_collection(gan / "photos.csv").photos}
    assert learned == {("train", "lsd-skin"), ("train", "fmd-mouth")}


def test_only_accepted_pictures_are_trained_on(run, photos, gan, tmp_path):
    command = ("train", photos, "--recipe=debug", "--epochs=1", "--synthetic", gan, "-o")
    assert "no accepted pictures" in run(*command, tmp_path / "run").words
    first, second, third, *_ = json.loads((gan / "candidates.json").read_text())
    assert decide(run, gan, {first: "accept", second: "accept", third: "reject"}).code == 0
    assert decide(run, gan, {second: "reject"}).code == 0
    assert "did not generate" in decide(run, gan, {"../gan.pt": "reject"}).words
    assert "must be accept or reject" in decide(run, gan, {first: "maybe"}).words
    assert run(*command, tmp_path / "run").code == 0
    used = read_collection(tmp_path / "run" / "split.csv").photos
    made = [(p.path.name, p.split) for p in used if synthetic.is_marked(p.metadata)]
    assert made == [(first.partition("/")[2], "train")]
    assert (
        "1 of its training photos are synthetic"
        in Model(tmp_path / "run" / "model.onnx").metadata.card.description
    )


def test_a_gan_that_saw_a_copy_of_a_held_out_photo_is_refused(run, photos, gan, tmp_path):
    others = shutil.copytree(photos, tmp_path / "others")
    seen = next((others / "train" / "lsd-skin").iterdir())
    save(others / "val" / "lsd-skin" / "smaller.jpg", Image.open(seen).resize((240, 180)))
    seen.unlink()
    outcome = run("train", others, "--recipe=debug", "--synthetic", gan, "-o", tmp_path / "run")
    assert "learned from 1 photos that this run holds out" in outcome.words


def test_runs_and_gans_inside_a_collection_are_not_part_of_it(photos, gan, debug_run, tmp_path):
    root = shutil.copytree(photos, tmp_path / "photos")
    shutil.copytree(gan, root / "gan")
    shutil.copytree(debug_run, root / "runs" / "first")
    assert len(read_collection(root).photos) == len(read_collection(photos).photos)


def test_a_copy_of_a_training_photo_is_flagged_and_cannot_be_accepted(run, gan, monkeypatch):
    real = pixels_of(read_collection(gan / "photos.csv").photos)
    blurred = nn.functional.avg_pool2d(real[5:6].flip(3) / 140 - 1, 3, stride=1, padding=1)
    monkeypatch.setattr(Generator, "forward", lambda *_: blurred)
    drawn = candidates.generate(gan, 1, 0, lambda *_: None)
    assert [(each.copy, each.nearest) for each in drawn] == [(True, 5)] * 2
    assert "Copies this training photo" in (gan / "review.html").read_text()
    assert "copies a training photo" in decide(run, gan, {drawn[0].path: "accept"}).words
    assert max(candidates.closest(real[:4], real[4:])[0]) < candidates.COPY_CORRELATION


def test_a_synthetic_picture_is_never_held_out_wherever_it_is_put(run, tmp_path):
    root = class_folders(tmp_path / "photos", {"lsd-skin": 8, "healthy-skin": 8})
    for seed in range(8):
        name = synthetic.save_marked(picture(100 + seed, "lsd-skin"), root / "lsd-skin")
        shutil.move(root / "lsd-skin" / name, root / "lsd-skin" / f"renamed-{seed}.png")

    save(root / "lsd-skin" / "real.jpg", picture(100, "lsd-skin"))  # One of them copies this.

    def places(photos):
        return [photo.split for photo in photos if photo.path.suffix == ".png"]

    collection = read_collection(root)
    assert places(select(collection, "all").photos) == []
    split = prepare(collection.photos, "all", 0, no_progress, print)
    for each in (split, *split.folds(2, 0)):
        assert places(each.photos) == ["train"] * 8
        assert [p.split for p in each.photos if p.path.name == "real.jpg"] == ["train"]
    assert run("dataset", "split", root, "--folds", 2, "-o", tmp_path / "split").code == 0
    for name in ("manifest.csv", "fold-1.csv", "fold-2.csv"):
        lines = (tmp_path / "split" / name).read_text().splitlines()
        assert [line.split(",")[2] for line in lines if ".png" in line] == ["train"] * 8
    shutil.move(root, tmp_path / "test")
    assert places(read_collection(tmp_path / "test").photos) == ["train"] * 8
