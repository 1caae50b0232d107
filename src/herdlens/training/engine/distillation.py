"""Knowledge distillation from a teacher's stored outputs, so that the teacher runs only once."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity, kl_div, pad

from herdlens.dataset.collection import Photo
from herdlens.screening.metadata import Label
from herdlens.training.data.loaders import Batch, EvalLoader
from herdlens.training.engine import checkpoints
from herdlens.training.engine.context import Context
from herdlens.training.models.devices import mixed_precision
from herdlens.training.models.network import PROJECTED, Network, use_plain_attention

OUTPUTS = "outputs.pt"


@dataclass(frozen=True)
class TeacherOutputs:
    """What the teacher made of each whole training photo, in the loader's order."""

    #: (N, C)
    logits: Tensor
    #: (N, PROJECTED): the embeddings' principal components.
    features: Tensor

    def loss(
        self, student: Network, batch: Batch, hard: Tensor, logits: Tensor, embeddings: Tensor
    ) -> Tensor:
        """Each view's loss. One that the teacher's outputs do not fit keeps its `hard` loss."""
        settings, rows = student.recipe.distillation, batch.indices.cpu()
        assert student.projection is not None
        ours, theirs = (
            (each / settings.temperature).log_softmax(1)
            for each in (logits, self.logits[rows].to(logits))
        )
        # The squared temperature keeps the gradients' scale that of the hard loss.
        soft = kl_div(ours, theirs, reduction="none", log_target=True).sum(1)
        blended = hard.lerp(soft * settings.temperature**2, settings.logit_weight)
        similarity = cosine_similarity(student.projection(embeddings), self.features[rows].to(hard))
        return torch.where(batch.whole, blended + settings.feature_weight * (1 - similarity), hard)


def store_outputs(
    teacher: Network,
    photos: Sequence[Photo],
    classes: Sequence[Label],
    path: Path,
    context: Context,
) -> None:
    """Run the teacher on each photo, and save its logits and embeddings."""
    device, loader = context.dist.device, EvalLoader(photos, classes, teacher.recipe)
    use_plain_attention(teacher.to(device).eval(), device)
    logits, embeddings = [], []
    for number in range(len(loader)):
        with torch.no_grad(), mixed_precision(device, wanted=teacher.recipe.mixed_precision):
            scores, _, embedding = teacher(loader[number].photos.to(device))
        logits.append(scores.float().cpu())
        embeddings.append(embedding.float().cpu())
        context.on_progress("Running the teacher", number + 1, len(loader))
    checkpoints.save(path, {"logits": torch.cat(logits), "embeddings": torch.cat(embeddings)})


def load_outputs(path: Path) -> TeacherOutputs:
    """The stored outputs. Features are centred, or every cosine would be near 1."""
    stored = checkpoints.load(path, "logits", "embeddings")
    centred = stored["embeddings"] - stored["embeddings"].mean(0)
    _, axes = torch.linalg.eigh(centred.T @ centred)
    features = centred @ axes[:, -PROJECTED:]
    return TeacherOutputs(stored["logits"], pad(features, (0, PROJECTED - features.shape[1])))
