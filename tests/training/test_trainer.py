import csv
import dataclasses
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from pictures import LABELS, class_folders

from herdlens.dataset.collection import read_collection
from herdlens.errors import TrainingError
from herdlens.training.config.recipes import DEBUG, RECIPES
from herdlens.training.data.loaders import EvalLoader, Shard, TrainLoader
from herdlens.training.engine import checkpoints
from herdlens.training.engine.context import Context
from herdlens.training.engine.distributed import DistributedContext
from herdlens.training.engine.lr_scheduler import is_finished, lr_multiplier
from herdlens.training.engine.trainer import fit_averaged
from herdlens.training.models.devices import mixed_precision
from herdlens.training.models.network import Network

CLASSES = tuple(LABELS.values())
CPU = DistributedContext(device=torch.device("cpu"))
# With batch norm, stochastic depth, momentum and a best epoch to remember.
CNN = dataclasses.replace(
    RECIPES["resnet50"],
    backbone="test_resnet",
    pretrained=False,
    input_size=32,
    batch_size=8,
    trained_blocks=2,
    epochs=4,
    plateau_epochs=1,
)


@pytest.fixture(scope="module")
def few(tmp_path_factory):
    counts = {"lsd-skin": 4, "healthy-skin": 12}
    return read_collection(class_folders(tmp_path_factory.mktemp("few"), counts)).photos


def fitted(recipe, photos, folder, on_progress=lambda *_: None, val=None):
    torch.manual_seed(0)
    network = Network(recipe, len(CLASSES))
    context = Context(dist=CPU, on_progress=on_progress)
    passes = [(photos, val or photos)] * recipe.passes
    return fit_averaged(network, CLASSES, passes, folder, context), network.state_dict()


@pytest.mark.parametrize("recipe", [DEBUG, CNN], ids=["vit", "cnn"])
def test_a_resumed_run_ends_as_an_unbroken_one(few, tmp_path, recipe, monkeypatch):
    monkeypatch.setattr("herdlens.training.engine.trainer.SECONDS_BETWEEN_CHECKPOINTS", -1)
    with pytest.raises(ZeroDivisionError):
        fitted(recipe, few, tmp_path / "stopped", lambda _, done, __: 1 / (done - 5))
    steps = []
    curves, weights = fitted(recipe, few, tmp_path / "stopped", lambda _, n, __: steps.append(n))
    unbroken = fitted(recipe, few, tmp_path / "unbroken")
    assert steps[0] == 6
    assert curves == unbroken[0]
    torch.testing.assert_close(weights, unbroken[1], rtol=0, atol=0)


def test_passes_differ_and_are_averaged(few, tmp_path):
    _, weights = fitted(DEBUG, few, tmp_path)
    first, second = (torch.load(p)["network"]["photo_head.weight"] for p in tmp_path.glob("*.pt"))
    assert not torch.equal(first, second)
    torch.testing.assert_close(weights["photo_head.weight"], (first + second) / 2)


def test_training_stops_early_and_keeps_the_best_epoch(few, tmp_path):
    wrong = [dataclasses.replace(photo, label=LABELS["mange"]) for photo in few]
    recipe = dataclasses.replace(CNN, epochs=30, stop_after=2, plateau_epochs=10)
    (epochs,), weights = fitted(recipe, few, tmp_path / "long", val=wrong)
    best = min(range(len(epochs)), key=lambda number: epochs[number].val_loss) + 1
    assert len(epochs) == best + 2 < 30
    short = dataclasses.replace(recipe, epochs=best, keep="last")
    torch.testing.assert_close(weights, fitted(short, few, tmp_path / "short")[1])
    assert fitted(recipe, few, tmp_path / "long", val=wrong)[0] == [epochs]


def test_paper_b_callbacks():
    recipe, falling = RECIPES["vgg16"], [3.0, 2.0]
    shares = [lr_multiplier(recipe, 0, 100, falling + [2.5] * flat) for flat in (0, 9, 10, 19, 20)]
    assert shares == pytest.approx([1, 1, 0.2, 0.2, 0.04])
    assert [is_finished(recipe, falling + [2.5] * flat) for flat in (19, 20)] == [False, True]
    assert [lr_multiplier(RECIPES["vit"], step, 100, []) for step in (0, 50)] == pytest.approx(
        [1, 0.5]
    )


def test_a_shuffle_shows_each_photo_once_and_weighting_evens_the_classes(few):
    batches = TrainLoader(few, CLASSES, dataclasses.replace(CNN, class_weighting=1))
    targets = torch.cat([batches[step][1] for step in range(batches.steps_per_epoch)]).argmax(1)
    assert targets.bincount().tolist() == [4, 0, 12]
    assert targets.bincount(batches.class_weights()[targets]).tolist() == pytest.approx([8, 0, 8])


@pytest.mark.parametrize("size", [1, 3, 20])
def test_each_validation_photo_falls_to_one_process(few, size):
    shares = [EvalLoader(few, CLASSES, CNN, Shard(rank, size)) for rank in range(size)]
    seen = [bytes(p.numpy()) for share in shares for n in range(len(share)) for p in share[n][0]]
    assert len(seen) == len(set(seen)) == len(few)


def test_a_checkpoint_that_holds_code_is_refused(tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "sprung",)

    torch.save({"network": Trap()}, tmp_path / "trap.pt", pickle_module=pickle)
    with pytest.raises(TrainingError, match=r"trap\.pt is damaged"):
        checkpoints.load(tmp_path / "trap.pt")
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize("native", [False, True])
def test_bf16_is_used_only_where_the_processor_has_it(monkeypatch, native):
    monkeypatch.setattr("torch.cpu.get_capabilities", lambda: {"avx512_bf16": native})
    with mixed_precision(CPU.device):
        assert (torch.eye(2) @ torch.eye(2)).dtype == (torch.bfloat16 if native else torch.float32)


def test_two_processes_give_the_result_of_one(run, photos, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    values = ("augmentation.kind=affine", "mixed_precision=false", "optimiser=sgd", "passes=1")
    values += (
        "batch_size=7",
        "class_weighting=1",
    )  # Seven photos do not divide evenly, nor do nine.
    command = ["train", photos, "--recipe=debug", "--epochs=3", *(f"--set={v}" for v in values)]
    assert run(*command, "-o", tmp_path / "one").code == 0
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    torchrun += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    done = subprocess.run(
        [*torchrun, "-m", "herdlens", *command, "-o", tmp_path / "two"],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("in 2 processes") == done.stderr.count("Model:") == 1

    one, two = (torch.load(tmp_path / n / "checkpoint-1.pt")["network"] for n in ("one", "two"))
    assert one["photo_head.weight"].abs().max() > 0.01
    torch.testing.assert_close(two, one, rtol=1e-4, atol=1e-5)
    curves = [(tmp_path / name / "curves.csv").read_text().splitlines() for name in ("one", "two")]
    for alone, ddp_network in zip(*map(csv.DictReader, curves), strict=True):
        assert alone["val_photos"] == ddp_network["val_photos"] == "9"
        assert float(ddp_network["val_loss"]) == pytest.approx(float(alone["val_loss"]), rel=1e-4)
