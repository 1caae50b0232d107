"""Structured pruning: whole channels go, so that the network is faster in any runtime."""

import dataclasses
from pathlib import Path

import torch
import torch_pruning
from torch import Tensor, nn

from herdlens.dataset.collection import Photo
from herdlens.errors import TrainingError
from herdlens.screening.metadata import Label
from herdlens.training.engine.context import Context
from herdlens.training.engine.trainer import fit_averaged
from herdlens.training.models.adapter import AdaptedNetwork
from herdlens.training.models.network import Network
from herdlens.training.run import fit_centroids

_ROUND_TO = 8  # Vector units work through channels in such steps.
_RECOVERY_LR = 2e-4


class _Probed(nn.Module):
    """The backbone, with a layer on each output that marks the channels which the heads read."""

    def __init__(self, network: Network, example_input: Tensor) -> None:
        super().__init__()
        self.network = network
        features, pooled = self._outputs(example_input)
        channels_first = features.ndim == 4 and features.shape[1] == network.grid(features).shape[3]
        first = (
            nn.Conv2d(features.shape[1], 1, 1)
            if channels_first
            else nn.Linear(features.shape[-1], 1)
        )
        self.probes = nn.ModuleList([first, nn.Linear(pooled.shape[1], 1)])

    def forward(self, photos: Tensor) -> list[Tensor]:
        return [probe(out) for probe, out in zip(self.probes, self._outputs(photos), strict=True)]

    def _outputs(self, photos: Tensor) -> tuple[Tensor, Tensor]:
        features = self.network.features(photos)
        return features, self.network.backbone.forward_head(features, pre_logits=True)


def prune(network: Network, share: float) -> None:
    """Remove that share of the weakest channels of each convolution and each transformer MLP.

    Channels that the heads read stay, and so does attention, whose heads have a fixed width.
    """
    size = network.recipe.input_size
    example_input = torch.zeros(1, size, size, 3)
    probed = _Probed(network.eval().requires_grad_(True), example_input)
    weights = sum(parameter.numel() for parameter in network.parameters())
    names = {module: name for name, module in network.backbone.named_modules()}
    importance = torch_pruning.importance.GroupMagnitudeImportance(p=2)
    try:
        graph = torch_pruning.DependencyGraph().build_dependency(
            probed, example_input, verbose=False
        )
        for group in list(graph.get_all_groups(ignored_layers=list(probed.probes))):
            root, remove = group[0].dep.target.module, group[0].dep.handler
            prunable = isinstance(root, nn.Conv2d) or names.get(root, "").endswith("mlp.fc1")
            if not prunable or any(item.dep.target.module in probed.probes for item in group):
                continue
            width = graph.get_out_channels(root)
            kept = max(1, round(width * (1 - share) / _ROUND_TO)) * _ROUND_TO
            if kept < width:  # Earlier cuts have changed the channels' places, so look again.
                scores = importance(graph.get_pruning_group(root, remove, list(range(width))))
                weakest = scores.argsort()[: width - kept].tolist()
                graph.get_pruning_group(root, remove, weakest).prune()
        network(example_input)
    except (AssertionError, IndexError, RuntimeError, ValueError) as error:
        raise TrainingError(f"{network.recipe.backbone} cannot be pruned: {error}") from error
    if sum(parameter.numel() for parameter in network.parameters()) == weights:
        raise TrainingError(f"--prune {share:g} removes nothing from {network.recipe.backbone}")


def recover(
    network: Network,
    classes: tuple[Label, ...],
    train: list[Photo],
    val: list[Photo],
    epochs: int,
    folder: Path,
    context: Context,
) -> None:
    """Fine-tune every layer of a pruned network, on its own recipe's photos and augmentation."""
    network.recipe = dataclasses.replace(
        network.recipe,
        trained_blocks="all",
        epochs=epochs,
        passes=1,
        smallest_size=0,
        optimiser="adamw",
        head_lr=_RECOVERY_LR,
        backbone_lr=_RECOVERY_LR,
        lr_decay=1,
        clip=1,
        schedule="cosine",
        warmup=0.06,
        stop_after=0,
        keep="best",
    )
    fit_averaged(network, classes, [(train, val)], folder, context)
    if isinstance(network, AdaptedNetwork):  # Pruning and training have moved its embeddings.
        fit_centroids(network.eval(), train, classes)
