"""What each pass of a cross-fitted run says of the fold that it never saw."""

from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from herdlens.dataset.collection import Photo
from herdlens.screening.metadata import Label
from herdlens.training.data.loaders import EvalLoader
from herdlens.training.engine import checkpoints
from herdlens.training.engine.context import Context
from herdlens.training.models.network import Network, use_plain_attention


def out_of_fold_logits(
    network: Network,
    classes: Sequence[Label],
    folds: Sequence[Sequence[Photo]],
    folder: Path,
    context: Context,
) -> NDArray[np.float32]:
    """The logits (N, C), fold after fold. Each fold's are kept in the run's folder."""
    device, rows = context.dist.device, []
    trained = deepcopy(network).to(device).eval().requires_grad_(False)
    use_plain_attention(trained, device)
    for number, photos in enumerate(folds):
        path = checkpoints.out_of_fold_path(folder, number)
        if not path.exists():
            checkpoint = checkpoints.pass_checkpoint(folder, number)
            trained.load_state_dict(checkpoints.load(checkpoint, "network")["network"])
            batches = EvalLoader(photos, classes, network.recipe)
            logits = [trained(batches[n].photos.to(device))[0].cpu() for n in range(len(batches))]
            checkpoints.save(path, {"logits": torch.cat(logits)})
        rows.append(checkpoints.load(path, "logits")["logits"])
        context.on_progress("Scoring folds", len(rows), len(folds))
    return torch.cat(rows).numpy()
