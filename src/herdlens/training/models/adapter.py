"""New heads on top of the built-in model."""

import dataclasses
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize

from herdlens.errors import TrainingError
from herdlens.screening.findings import DISEASES, FLAGGED, Finding
from herdlens.screening.metadata import Label
from herdlens.training.config.recipes import FIELD
from herdlens.training.config.schema import BUILT_IN, Recipe
from herdlens.training.models.built_in import load_built_in
from herdlens.training.models.network import Network, score_with_patches

NOT_CATTLE = Label("not-cattle", Finding.NOT_CATTLE)
OTHER_CONDITION = Label("other-condition", Finding.OTHER_CONDITION)
#: An adapted model has these classes even if no photo does.
KEPT = (NOT_CATTLE, OTHER_CONDITION)

_SHAPE = ("backbone", "input_size", "scaling", "top_patches")
_COSINE_MARGIN = 0.03  # The range of cosines over which a picture stops being like a class.


def create_network(
    recipe: Recipe, classes: Sequence[Label], trained_classes: Sequence[Label]
) -> Network:
    """A recipe's network before training. `trained_classes` are the classes that have photos."""
    if recipe.backbone == BUILT_IN:
        return AdaptedNetwork(recipe, classes, trained_classes)
    return Network(recipe, len(classes))


def check_can_relearn(trained_classes: Sequence[Label], change: str) -> None:
    """Refuse to change the built-in network with photos that would let it forget."""
    needed = (*DISEASES, Finding.NOT_CATTLE)
    if missing := [f for f in needed if all(label.finding != f for label in trained_classes)]:
        raise TrainingError(
            f"{change} changes the built-in network, which would forget {' and '.join(missing)} "
            "with no photos to relearn from: add some, or do without it"
        )


class AdaptedNetwork(Network):
    """Each class starts from the built-in model's score for its like, and new heads correct it.

    Nothing corrects the score of `not-cattle`, or of a class that has no photos. The new heads know
    only cattle, so they are gated off on a picture that the built-in model rejects, unless it is
    like the photos of one of their classes.
    """

    sources: Tensor
    corrected: Tensor
    centres: Tensor
    min_cosine: Tensor

    def __init__(
        self, recipe: Recipe, classes: Sequence[Label], trained_classes: Sequence[Label]
    ) -> None:
        for name in _SHAPE[1:]:
            if getattr(recipe, name) != getattr(FIELD, name):
                raise TrainingError(f"the built-in model's {name} is {getattr(FIELD, name)}")
        if recipe.trained_blocks:
            check_can_relearn(trained_classes, "trained_blocks")
        shape = {name: getattr(FIELD, name) for name in _SHAPE}
        super().__init__(dataclasses.replace(recipe, pretrained=False, **shape), len(classes))
        self.recipe = recipe
        built_in, self.parent = load_built_in()
        assert built_in.patch_head is not None
        self.backbone.load_state_dict(built_in.backbone.state_dict())
        self.old_photo_head, self.old_patch_head = built_in.photo_head, built_in.patch_head
        old = self.parent.classes
        likes = [[label in _target_classes(source, classes) for source in old] for label in classes]
        # (C, old C): the log of the share of an old class that counts towards a new one.
        heirs = torch.tensor(likes).float()
        self.register_buffer("sources", (heirs / heirs.sum(0).clamp(min=1)).log().clamp(min=-1e4))
        self._rejecting = old.index(NOT_CATTLE)
        # Each class's mean embedding, and the least cosine to it that counts as like the class.
        self.register_buffer("centres", torch.zeros(len(classes), self.photo_head.in_features))
        self.register_buffer("min_cosine", torch.ones(len(classes)))
        corrected = [label in trained_classes and label != NOT_CATTLE for label in classes]
        self.register_buffer("corrected", torch.tensor(corrected).float())

    def fit_centroid(self, index: int, batches: Iterable[Tensor]) -> None:
        """Store the mean embedding of a class's photos, and how far from it they lie."""
        with torch.no_grad():
            found = normalize(torch.cat([self(photos)[2] for photos in batches]))
        self.centres[index] = normalize(found.mean(0), dim=0)
        self.min_cosine[index] = (found @ self.centres[index]).quantile(0.1) - _COSINE_MARGIN

    def score(self, patches: Tensor, embedding: Tensor) -> tuple[Tensor, Tensor]:
        """The old scores, gathered into the new classes, plus the new heads' scores."""
        heads = (self.old_photo_head, self.old_patch_head)
        old_logits, old_evidence = score_with_patches(
            *heads, patches, embedding, self.recipe.top_patches
        )
        logits, evidence = super().score(patches, embedding)
        gate = self.corrected[None]  # (B or 1, C)
        if not self.training:
            alike = (
                (normalize(embedding) @ self.centres.T - self.min_cosine) / _COSINE_MARGIN
            ).sigmoid()
            cattle = 1 - old_logits.softmax(1)[:, self._rejecting]
            gate = gate * torch.maximum(cattle, alike.amax(1))[:, None]
        return (
            (old_logits[:, None] + self.sources).logsumexp(2) + logits * gate,
            (old_evidence[:, None] + self.sources[..., None, None]).amax(2)
            + evidence * gate[..., None, None],
        )


def _target_classes(source: Label, classes: Sequence[Label]) -> list[Label]:
    """The new classes that an old one counts towards."""
    alike = [label for label in classes if label.finding == source.finding]
    if source.finding in FLAGGED and not alike:
        return [OTHER_CONDITION]  # A disease that is no longer named must still not be cleared.
    return [
        label
        for label in alike
        if source not in alike or label.body_part in (None, source.body_part)
    ]
