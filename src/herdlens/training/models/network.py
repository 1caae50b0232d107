"""Any timm backbone, with a head that scores the whole photo and each patch of it."""

import math
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from typing import Any

import timm
import torch
from timm.data.config import resolve_model_data_config
from timm.layers.attention import Attention
from torch import Tensor, nn

from herdlens.errors import TrainingError
from herdlens.training.config.schema import BUILT_IN, Recipe

#: How many of a teacher's features a student learns.
PROJECTED = 256
_SCALINGS = {"signed": (0.5, 0.5), "unit": (0.0, 1.0)}


class Network(nn.Module):
    """RGB bytes to class logits, per-patch evidence and an embedding."""

    mean: Tensor
    std: Tensor

    def __init__(self, recipe: Recipe, classes: int, *, any_size: bool = False) -> None:
        super().__init__()
        self.recipe = recipe
        self.backbone = _backbone(recipe, any_size)
        settings = resolve_model_data_config(self.backbone)
        scaling = _SCALINGS.get(recipe.scaling, (settings["mean"], settings["std"]))
        for name, values in zip(("mean", "std"), scaling, strict=True):
            self.register_buffer(
                name, 255 * torch.tensor(values).reshape(-1, 1, 1), persistent=False
            )
        try:
            with torch.no_grad():
                for size in recipe.sizes if any_size else [recipe.input_size]:
                    blank = torch.zeros(1, size, size, 3)
                    patches, embedding = self.eval().pool(self.features(blank))
        except AttributeError as error:
            raise TrainingError(f"{recipe.backbone} gives no single map of features") from error
        except (AssertionError, RuntimeError) as error:
            setting = (
                "an input_size of" if size == recipe.input_size else "a smallest_size that needs"
            )
            raise TrainingError(
                f"{recipe.backbone} cannot take {setting} {size}: {error}"
            ) from error
        self.photo_head = nn.Linear(embedding.shape[1], classes)
        self.patch_head = nn.Linear(patches.shape[3], classes) if recipe.top_patches else None
        distilled = recipe.distillation.teacher
        self.projection = nn.Linear(embedding.shape[1], PROJECTED) if distilled else None
        if self.patch_head is not None:
            for parameter in (*self.photo_head.parameters(), *self.patch_head.parameters()):
                nn.init.zeros_(parameter)

    def features(self, photos: Tensor) -> Tensor:
        """(B, H, W, 3) bytes to the backbone's last features, in the backbone's own layout."""
        # Channels go first before the arithmetic: ONNX Runtime is slow along an axis of three.
        images = (photos.float().permute(0, 3, 1, 2) - self.mean) / self.std
        features: Tensor = self.backbone.forward_features(images)
        return features

    def grid(self, features: Tensor) -> Tensor:
        """Features of any layout as (B, h, w, D)."""
        if features.ndim == 3:  # Tokens, with the class token and registers first.
            side = math.isqrt(features.shape[1] - getattr(self.backbone, "num_prefix_tokens", 0))
            return features[:, -side * side :].reshape(-1, side, side, features.shape[2])
        if getattr(self.backbone, "output_fmt", None) == "NHWC":
            return features
        return features.permute(0, 2, 3, 1)

    def pool(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """What the heads read: patches (B, h, w, D) and embeddings (B, E)."""
        patches, pooled = self.grid(features), self.backbone.forward_head(features, pre_logits=True)
        if self.recipe.top_patches:
            return patches, torch.cat([pooled, patches.mean((1, 2))], 1)
        return patches, pooled

    def score(self, patches: Tensor, embedding: Tensor) -> tuple[Tensor, Tensor]:
        """Logits (B, C) and evidence (B, C, h, w)."""
        if self.patch_head is not None:
            heads = (self.photo_head, self.patch_head)
            return score_with_patches(*heads, patches, embedding, self.recipe.top_patches)
        logits = self.photo_head(embedding)
        if patches.shape[3] == embedding.shape[1]:  # A class activation map.
            return logits, self.photo_head(patches).permute(0, 3, 1, 2)
        # Hidden layers lie between the patches and the head, so this map is of no one class.
        return logits, patches.mean(3)[:, None].expand(-1, logits.shape[1], -1, -1)

    def forward(self, photos: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """(B, H, W, 3) bytes to logits (B, C), evidence (B, C, h, w) and embeddings (B, E)."""
        patches, embedding = self.pool(self.features(photos))
        return *self.score(patches, embedding), embedding


def trainable_copy(network: Network) -> Network:
    """A copy that takes each size at which its recipe learns."""
    if not network.recipe.smallest_size:
        return deepcopy(network)
    recipe = replace(network.recipe, pretrained=False)
    copy = Network(recipe, network.photo_head.out_features, any_size=True)
    copy.load_state_dict(network.state_dict())
    return copy


def score_with_patches(
    photo_head: nn.Linear, patch_head: nn.Linear, patches: Tensor, embedding: Tensor, top: int
) -> tuple[Tensor, Tensor]:
    """Logits that add each class's `top` strongest patches, and every patch's scores."""
    evidence = patch_head(patches).permute(0, 3, 1, 2)
    cells = evidence.flatten(2)
    return photo_head(embedding) + cells.topk(min(top, cells.shape[2])).values.mean(2), evidence


def downsample(photos: Tensor, size: int) -> Tensor:
    """(B, H, W, 3) photos at a size no greater than their own."""
    if size == photos.shape[1]:
        return photos
    images = photos.float().permute(0, 3, 1, 2)
    smaller = nn.functional.interpolate(images, (size, size), mode="bilinear", antialias=True)
    return smaller.permute(0, 2, 3, 1)


def use_plain_attention(network: nn.Module, device: torch.device) -> None:
    """On a CPU, PyTorch's fused attention takes three times as long as two matrix products."""
    for module in network.modules():
        if device.type == "cpu" and isinstance(module, Attention):
            module.fused_attn = False  # type: ignore[misc]


def check_backbone(name: str) -> None:
    """Refuse a name that timm does not know."""
    if name != BUILT_IN and not timm.is_model(name):
        raise TrainingError(f"timm has no model {name!r}: see timm.list_models(pretrained=True)")


def _backbone(recipe: Recipe, any_size: bool) -> Any:
    name = recipe.backbone
    options: dict[str, Any] = {"num_classes": 0}
    if recipe.stochastic_depth:
        options["drop_path_rate"] = recipe.stochastic_depth
    try:
        # Transformers need the size, and export best once it is fixed. Most others take neither.
        sized: dict[str, Any] = {"img_size": recipe.input_size}
        for extra in (sized | {"dynamic_img_size": any_size}, sized):
            with suppress(TypeError):
                return timm.create_model(name, recipe.pretrained, **options, **extra)
        return timm.create_model(name, recipe.pretrained, **options)
    except TypeError as error:
        raise TrainingError(f"{name} does not take these settings: {error}") from error
    except Exception as error:  # The hub client has many types for a failed download.
        raise TrainingError(
            f"cannot load the pretrained weights of {name}, so nothing was trained. They are "
            f"downloaded on first use: check the name and the connection. ({error})"
        ) from error
