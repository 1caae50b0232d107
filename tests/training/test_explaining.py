import dataclasses
import json

import numpy as np
import torch
from pictures import picture, save
from PIL import Image

from herdlens.training.config.recipes import DEBUG
from herdlens.training.explain.explanation import explain
from herdlens.training.explain.saliency import grad_cam, rollout
from herdlens.training.models.network import Network

PHOTOS = torch.tensor(np.array(picture(size=(64, 64))))[None]


def test_grad_cam_under_a_linear_head_is_the_class_activation_map():
    torch.manual_seed(0)
    network = Network(dataclasses.replace(DEBUG, backbone="test_resnet", top_patches=0), 3)
    torch.nn.init.normal_(network.photo_head.weight, mean=0.3)
    activation = network(PHOTOS)[1].detach() - network.photo_head.bias.detach()[:, None, None]
    assert activation.max() > 0
    for target in range(3):
        torch.testing.assert_close(
            4 * grad_cam(network, PHOTOS, target), activation[:, target].relu()
        )


def test_rollout_of_even_attention_is_even_and_leaves_the_network_as_it_was():
    network = Network(DEBUG, 3)
    for block in network.backbone.blocks:
        torch.nn.init.zeros_(block.attn.qkv.weight)
    # Each of 6 blocks keeps half of the class token, and spreads the rest over 17 tokens.
    torch.testing.assert_close(rollout(network, PHOTOS), torch.full((1, 4, 4), (1 - 0.5**6) / 17))
    assert all(block.attn.fused_attn for block in network.backbone.blocks)


def test_the_deletion_test_tells_a_true_map_from_a_random_one(toy, tmp_path):
    paths = []
    for seed in range(8):
        levels = np.array(picture(seed, size=(224, 224)).convert("L").convert("RGB"), float)
        levels[56:84, 28 * seed : 28 * seed + 28] = (255, 0, 0)
        paths.append(save(tmp_path / f"{seed}.png", Image.fromarray(levels.astype(np.uint8))))

    class Spotter:  # Blur keeps a mean tint, so this reads the strongest cell.
        id, metadata = toy.model.id, toy.model.metadata

        def predict(self, pixels, short_side):
            found = toy.model.predict(pixels, short_side)
            red = float((pixels[..., 0].astype(int) - pixels[..., 1] > 250).mean() * 64)
            return dataclasses.replace(found, probabilities={"lsd": red})

    found, _ = explain(Spotter(), None, paths, lambda *_: None)
    assert found.tested == 8
    assert found.maps["Heatmap"].left < 0.1 < 0.5 < found.maps["Random map"].left
    assert found.maps["Heatmap"].p < 0.05


def test_a_run_is_explained_on_its_own_photos(run, debug_run, tmp_path):
    outcome = run(
        "explain", debug_run, "--report", tmp_path / "maps.html", "-o", tmp_path / "t.json"
    )
    assert outcome.code == 0
    assert list(json.loads((tmp_path / "t.json").read_text())["maps"]) == [
        "Heatmap",
        "Attention rollout",
        "Random map",
    ]
    assert (tmp_path / "maps.html").read_text().count("<img") == 6 * 3


def test_the_built_in_heatmap_beats_a_random_map(run, shared, tmp_path):
    sick = sorted((shared / "cattle-photos" / "val" / "lsd-skin").iterdir())[::3]
    (tmp_path / "<b>.jpg").touch()
    outputs = ("-o", tmp_path / "t.json", "--report", tmp_path / "maps.html")
    assert run("explain", "built-in", *sick, tmp_path / "<b>.jpg", *outputs).code == 1
    maps = json.loads((tmp_path / "t.json").read_text())["maps"]
    assert maps["Heatmap"]["left"] < maps["Random map"]["left"] - 0.1
    assert "&lt;b&gt;.jpg: the file is empty" in (tmp_path / "maps.html").read_text()
