"""Two networks in one model file: a fast scout clears plain cases, and an expert sees the rest."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from herdlens.dataset.collection import Photo
from herdlens.screening.findings import FLAGGED
from herdlens.screening.metadata import Label
from herdlens.training.batches import Batches
from herdlens.training.calibration import calibrate
from herdlens.training.configuration import EnsembleRecipe
from herdlens.training.finishing import logits_of
from herdlens.training.model_file import network_graph, network_in
from herdlens.training.network import Network
from herdlens.training.preparation import Split
from herdlens.training.rules import membership
from herdlens.training.run import Finished
from herdlens.training.run_folder import Run
from herdlens.training.team import Team
from herdlens.training.trainer import Context

_SCOUT_SHARE = 0.2  # Of the probabilities, when both are asked.
_VIEWS = 10  # Of each sick validation photo, to set the gate by.
_SLIPPED = 0.005  # The share of those views that may pass the gate.


@dataclass(frozen=True, kw_only=True)
class Gate:
    """When the scout answers alone, and how the two networks' logits are brought to one scale."""

    expert_temperature: float
    scout_temperature: float
    #: The model file's own, which its rules apply afterwards.
    temperature: float = 1
    #: The scout answers alone if `no-signs` or `not-cattle` is within this of certain.
    doubt: float = 0

    def together(self, expert: Tensor, scout: Tensor) -> Tensor:
        """The logs of a mean of probabilities, so neither network can erase the other's doubt."""
        own = (expert / self.expert_temperature).softmax(1)
        other = (scout / self.scout_temperature).softmax(1)
        return ((1 - _SCOUT_SHARE) * own + _SCOUT_SHARE * other).clamp(min=1e-30).log()

    def doubts(self, scout: Tensor, findings: Tensor) -> Tensor:
        """How far the scout is from sure of a finding that needs no vet."""
        chances = (scout / self.scout_temperature).softmax(1) @ findings
        return 1 - chances[:, len(FLAGGED) :].amax(1)


class Cascade(nn.Module):
    """As `Network`, for one photo. The embedding is the scout's, since only it always runs."""

    findings: Tensor

    def __init__(self, expert: Network, scout: Network, classes: Sequence[Label], gate: Gate):
        super().__init__()
        self.expert, self.scout, self.gate = expert.eval(), scout.eval(), gate
        self.register_buffer("findings", membership(classes))
        size = expert.recipe.input_size
        with torch.no_grad():
            self._grid = tuple(expert(torch.zeros(1, size, size, 3))[1].shape[2:])

    def forward(self, photos: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The exported graph branches, so the expert costs nothing when it is not asked."""
        logits, evidence, embedding = self.scout(photos)
        sure = self.gate.doubts(logits, self.findings)[0] < self.gate.doubt
        if torch.compiler.is_exporting():
            answer = torch.cond(sure, self._alone, self._both, (photos, logits, evidence))
        else:
            answer = (self._alone if sure else self._both)(photos, logits, evidence)
        return answer[0], answer[1], embedding

    def _alone(self, photos: Tensor, logits: Tensor, evidence: Tensor) -> tuple[Tensor, Tensor]:
        grid = nn.functional.interpolate(evidence, self._grid, mode="bilinear")
        return logits * (self.gate.temperature / self.gate.scout_temperature), grid.contiguous()

    def _both(self, photos: Tensor, logits: Tensor, evidence: Tensor) -> tuple[Tensor, Tensor]:
        own, grid, _ = self.expert(photos)
        return self.gate.together(own, logits), grid.contiguous()


def join_cascade(
    runs: Mapping[str, Run], split: Split, recipe: EnsembleRecipe, context: Context
) -> tuple[Finished, dict[str, Any]]:
    """Calibrate the two together, then open the gate as far as the sick photos allow."""
    expert, scout = runs.values()
    classes, size, val = split.classes(), recipe.first.input_size, split.part("val")
    own, other = (
        torch.tensor(logits_of(network_in(run.model.path), val, size, context.on_progress))
        for run in (expert, scout)
    )
    gate = Gate(
        expert_temperature=expert.model.metadata.thresholds.temperature,
        scout_temperature=scout.model.metadata.thresholds.temperature,
    )
    together = gate.together(own, other)
    truth = [photo.label for photo in val]
    thresholds = calibrate(together.numpy(), truth, classes, recipe.first.targets)

    fast, findings = scout.network(), membership(classes)
    sick = [index for index, label in enumerate(truth) if label.finding in FLAGGED]
    doubts = gate.doubts(other, findings)
    varied = gate.doubts(_on_views(fast, [val[index] for index in sick], classes), findings)
    # Past `clear`, the rules would call the scout's answer unsure with the expert still unasked.
    doubt = min(thresholds.clear, float(doubts[sick].min()), float(varied.quantile(_SLIPPED)))
    gate = dataclasses.replace(gate, temperature=thresholds.temperature, doubt=doubt)
    alone = doubts < doubt
    context.say(f"The scout answers {alone.float().mean():.0%} of the val photos alone.")

    graph = network_graph(Cascade(expert.network(), fast, classes, gate), size)
    logits = logits_of(graph, val, size, context.on_progress)
    about = "; ".join(f"{n}: {run.model.metadata.card.description[:-1]}" for n, run in runs.items())
    record = {"members": [{}, {}], "gate": dataclasses.asdict(gate)}
    return Finished(graph, logits, classes, thresholds, about), record


def _on_views(network: Network, photos: Sequence[Photo], classes: Sequence[Label]) -> Tensor:
    """The logits for photos varied as in training."""
    recipe = dataclasses.replace(network.recipe, epochs=_VIEWS, sampling_power=1)
    batches = Batches(photos, classes, recipe, Team())
    with torch.no_grad():
        return torch.cat([network(batches[step][0])[0] for step in range(len(batches))])
