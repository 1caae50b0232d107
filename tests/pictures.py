"""Drawn stand-ins for photos, and a toy network that tells them apart by their tint."""

import dataclasses
import io

import numpy as np
import torch
from PIL import Image, ImageDraw

from herdlens.screening.findings import Finding
from herdlens.screening.metadata import Card, Label, Metadata, Thresholds
from herdlens.training.config.recipes import DEBUG
from herdlens.training.export.model_file import write_model
from herdlens.training.export.onnx_graph import export_network
from herdlens.training.models.cascade import Cascade, CascadeThresholds
from herdlens.training.models.network import Network

TINTS = {
    "lsd-skin": (1, -0.5, -0.5),
    "fmd-mouth": (-0.5, -0.5, 1),
    "healthy-skin": (-0.5, 1, -0.5),
    "mange": (0.5, 0.5, -1),
    "not-cattle": (-1, 0.5, 0.5),
}
LABELS = {
    "lsd-skin": Label("lsd-skin", Finding.LSD, "skin"),
    "fmd-mouth": Label("fmd-mouth", Finding.FMD, "mouth"),
    "healthy-skin": Label("healthy-skin", Finding.NO_SIGNS, "skin"),
    "mange": Label("mange", Finding.OTHER_CONDITION),
    "not-cattle": Label("not-cattle", Finding.NOT_CATTLE),
}


def picture(seed=0, kind="healthy-skin", size=(320, 240)):
    """Sharp random shapes, tinted for a class."""
    rng = np.random.default_rng(seed)
    canvas = Image.new("L", size, 128)
    pen = ImageDraw.Draw(canvas)
    for _ in range(150):
        corners = rng.uniform(0, 1, 2) * size + rng.normal(0, max(size) / 14, (4, 2))
        pen.polygon(corners.ravel().tolist(), fill=int(rng.integers(50, 205)))
    levels = np.asarray(canvas)[..., None] + 45 * np.array(TINTS[kind])
    return Image.fromarray(levels.clip(0, 255).astype(np.uint8))


def encoded(image, form="JPEG", **options):
    file = io.BytesIO()
    image.save(file, form, **{"quality": 95, **options})
    return file.getvalue()


def save(path, image, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, **{"quality": 95, **options})
    return path


def class_folders(root, counts, first_seed=0):
    """`counts` maps "FOLDER" or "FOLDER:CLASS" to a number of unrelated pictures."""
    seed = first_seed
    for key, count in counts.items():
        folder, _, kind = key.partition(":")
        for _ in range(count):
            seed += 1
            save(root / folder / f"{seed}.jpg", picture(seed, kind or folder.split("/")[-1]))
    return root


class Toy(torch.nn.Module):
    def __init__(self, names):
        super().__init__()
        self.register_buffer("tints", torch.tensor([TINTS[name] for name in names]) / 4)

    def forward(self, photos):
        cells = torch.nn.functional.avg_pool2d(photos.float().permute(0, 3, 1, 2), 28)
        evidence = (cells.permute(0, 2, 3, 1) @ self.tints.T).permute(0, 3, 1, 2)
        return evidence.mean((2, 3)), evidence, cells.flatten(1)


class MeanColours(torch.nn.Module):
    """A backbone whose features are the mean colours of cells."""

    def forward_features(self, images):
        return torch.nn.functional.avg_pool2d(images, 16)

    def forward_head(self, features, pre_logits):
        return features.mean((2, 3))


def toy_cascade(**thresholds):
    """A cascade for photos of 128 pixels, whose two networks go by tint."""
    recipe = dataclasses.replace(DEBUG, backbone="test_resnet", scaling="unit")
    networks, tints = [Network(recipe, 1) for _ in range(2)], torch.tensor(list(TINTS.values()))
    for network in networks:
        network.backbone = MeanColours()
        network.photo_head, network.patch_head = (torch.nn.Linear(n, len(TINTS)) for n in (6, 3))
        for head, weight in (
            (network.photo_head, 30 * tints.repeat(1, 2)),
            (network.patch_head, tints),
        ):
            head.load_state_dict({"weight": weight, "bias": torch.zeros(len(TINTS))})
    return Cascade(*networks, tuple(LABELS.values()), CascadeThresholds(**thresholds))


def write_toy_model(path, names=tuple(TINTS), trained_on="", calibrated_on="", cascade=None):
    size = 128 if cascade else 224
    card = Card(description="Toy.", training_photos={}, validation={"no-signs": {"no-signs": 100}})
    metadata = Metadata(
        name="toy",
        input_size=size,
        classes=tuple(LABELS[name] for name in names),
        thresholds=Thresholds(),
        card=card,
        training_hashes=trained_on,
        calibration_hashes=calibrated_on,
    )
    write_model(export_network(cascade or Toy(names), size), metadata, path)
    return path
