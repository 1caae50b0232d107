"""Which layers of a network learn, and how fast."""

import itertools
import os.path
import re

import torch
from timm.models import group_parameters
from torch import nn

from herdlens.training.models.network import Network


def blocks(network: Network) -> list[list[str]]:
    """The backbone's parameter names, block by block from the input, as timm groups them."""
    backbone = network.backbone
    if hasattr(backbone, "group_matcher"):
        groups = group_parameters(backbone, backbone.group_matcher(coarse=False))
        return [groups[depth] for depth in sorted(groups)]
    # A few have no grouping. There, a name's first two numbers mark its stage and its block.
    found: list[list[str]] = []
    names = (name for name, _ in backbone.named_parameters())
    for numbers, run in itertools.groupby(names, lambda name: re.findall(r"\.\d+\b", name)[:2]):
        if numbers or not found:
            found.append([])
        found[-1] += run
    return found


def trained_blocks(network: Network) -> list[list[str]]:
    """The blocks that the recipe trains, from the last one back."""
    count = network.recipe.trained_blocks
    return blocks(network)[::-1][: None if count == "all" else count]


def learning_rates(network: Network) -> list[tuple[list[nn.Parameter], float]]:
    """The parameters that learn, each group with its peak rate."""
    recipe, named = network.recipe, dict(network.backbone.named_parameters())
    heads = [
        head
        for head in (network.photo_head, network.patch_head, network.projection)
        if head is not None
    ]
    return [
        ([parameter for head in heads for parameter in head.parameters()], recipe.head_lr),
        *(
            ([named[name] for name in names], recipe.backbone_lr * recipe.lr_decay**depth)
            for depth, names in enumerate(trained_blocks(network))
        ),
    ]


def set_train_mode(network: Network) -> None:
    """Freeze what does not learn, with its batch statistics, and put the rest in training mode."""
    network.train().requires_grad_(False)
    for parameters, _ in learning_rates(network):
        for parameter in parameters:
            parameter.requires_grad_(True)
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d) and module.affine:
            module.train(module.weight.requires_grad)


def create_optimiser(network: Network) -> torch.optim.Optimizer:
    """The recipe's optimiser. Each group remembers its `peak_lr`."""
    recipe = network.recipe
    groups = [
        {
            "params": [p for p in parameters if (p.ndim > 1) == matrices],
            "lr": rate,
            "peak_lr": rate,
            "weight_decay": recipe.weight_decay if matrices or recipe.decay_vectors else 0.0,
        }
        for parameters, rate in learning_rates(network)
        for matrices in (True, False)
    ]
    if recipe.optimiser == "sgd":
        return torch.optim.SGD(groups, momentum=recipe.momentum)
    return torch.optim.AdamW(groups, betas=(recipe.momentum, 0.999), fused=True)


def summary(network: Network) -> str:
    """What learns, in a line."""
    learning = sum(p.numel() for group, _ in learning_rates(network) for p in group)
    trained = trained_blocks(network)
    if not trained:
        parts = "the head alone"
    elif len(trained) == len(blocks(network)):
        parts = "every layer"
    else:
        first = os.path.commonpath([name.replace(".", os.sep) for name in trained[-1]])
        parts = f"the head, and the backbone from {first.replace(os.sep, '.') or trained[-1][0]} on"
    total = sum(parameter.numel() for parameter in network.parameters())
    return f"Learning: {parts} ({learning:,} of {total:,} weights)."
