"""Grad-CAM and attention rollout. Each gives a coarse grid over the photo, from 0 to 1."""

import numpy as np
import torch
from numpy.typing import NDArray
from timm.models import VisionTransformer
from torch import Tensor

from herdlens.screening.decoding.decode import Pixels
from herdlens.training.models.network import Network


def saliency_map(network: Network, pixels: Pixels, target: int) -> tuple[str, NDArray[np.float32]]:
    """The name of the method that suits the network, and its map for a class."""
    photos = torch.tensor(pixels)[None]
    if isinstance(network.backbone, VisionTransformer):
        name, grid = "Attention rollout", rollout(network, photos)
        grid = grid.clamp(max=grid.quantile(0.97))  # A few patches soak up attention in most ViTs.
    else:
        name, grid = "Grad-CAM", grad_cam(network, photos, target)
    grid = grid[0] - grid.min()
    return name, (grid / grid.max().clamp(min=1e-30)).numpy()


def grad_cam(network: Network, photos: Tensor, target: int) -> Tensor:
    """The last feature maps, each weighted by its mean gradient for the class: (B, h, w)."""
    with torch.no_grad():
        features = network.features(photos)
    logits, _ = network.score(*network.pool(features.requires_grad_()))
    (gradients,) = torch.autograd.grad(logits[:, target].sum(), features)
    weights = network.grid(gradients).mean((1, 2), keepdim=True)
    return (network.grid(features.detach()) * weights).sum(3).relu()


def rollout(network: Network, photos: Tensor) -> Tensor:
    """How much of each patch reaches the class token through every block's attention: (B, h, w)."""
    layers = [block.attn for block in network.backbone.blocks]
    attentions: list[Tensor] = []
    hooks = [
        layer.attn_drop.register_forward_hook(lambda _, __, out: attentions.append(out.mean(1)))
        for layer in layers
    ]
    fused = [layer.fused_attn for layer in layers]
    try:
        for layer in layers:
            layer.fused_attn = False  # The fused kernel never forms the attention matrix.
        with torch.no_grad():
            network.features(photos)
    finally:
        for layer, hook, was in zip(layers, hooks, fused, strict=True):
            layer.fused_attn = was
            hook.remove()
    identity = flow = torch.eye(attentions[0].shape[-1])
    for attention in attentions:
        flow = (attention + identity) / 2 @ flow  # The residual path carries the other half.
    reached = flow[:, 0] if network.backbone.has_class_token else flow.mean(1)
    return network.grid(reached[..., None])[..., 0]
