"""A timm backbone with a head that scores the whole photo and each patch of it."""

import timm
import torch
from timm.data.config import resolve_model_data_config
from torch import Tensor, nn

from herdlens.errors import TrainingError
from herdlens.training.recipes import Recipe


class Network(nn.Module):
    """RGB bytes to class logits, per-patch evidence and an embedding."""

    mean: Tensor
    std: Tensor

    def __init__(self, recipe: Recipe, classes: int) -> None:
        super().__init__()
        try:
            backbone = timm.create_model(
                recipe.backbone,
                pretrained=recipe.pretrained,
                img_size=recipe.input_size,
                num_classes=0,
            )
        except Exception as error:  # The hub client has many types for a failed download.
            raise TrainingError(
                f"cannot load the pretrained weights of {recipe.backbone}: {error}"
            ) from error
        assert isinstance(backbone, timm.models.VisionTransformer)
        self.recipe = recipe
        self.backbone = backbone
        settings = resolve_model_data_config(backbone)
        for name in ("mean", "std"):
            self.register_buffer(name, 255 * torch.tensor(settings[name]), persistent=False)
        self.photo_head = nn.Linear(2 * backbone.num_features, classes)
        self.patch_head = nn.Linear(backbone.num_features, classes)
        for parameter in (*self.photo_head.parameters(), *self.patch_head.parameters()):
            nn.init.zeros_(parameter)
        self.requires_grad_(False)
        for module, _ in self.learning_rates():
            module.requires_grad_(True)

    def learning_rates(self) -> list[tuple[nn.Module, float]]:
        """Each part that learns, with its peak rate."""
        recipe = self.recipe
        last_first = list(self.backbone.blocks)[::-1][: recipe.trained_blocks]
        return [
            (self.photo_head, recipe.head_lr),
            (self.patch_head, recipe.head_lr),
            (self.backbone.norm, recipe.backbone_lr),
            *((b, recipe.backbone_lr * recipe.lr_decay**i) for i, b in enumerate(last_first)),
        ]

    def forward(self, photos: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """(B, H, W, 3) bytes to logits (B, C), evidence (B, C, h, w) and embeddings (B, 2D)."""
        images = ((photos.float() - self.mean) / self.std).permute(0, 3, 1, 2)
        tokens = self.backbone.forward_features(images)
        patches = tokens[:, self.backbone.num_prefix_tokens :]  # (B, h * w, D)
        embedding = torch.cat([tokens[:, 0], patches.mean(1)], 1)
        evidence = self.patch_head(patches).transpose(1, 2)  # (B, C, h * w)
        strongest = evidence.topk(self.recipe.top_patches).values.mean(2)
        logits = self.photo_head(embedding) + strongest
        return logits, evidence.unflatten(2, self.backbone.patch_embed.grid_size), embedding
