"""From a network's logits to a finding. These rules are exported into every model file."""

from collections.abc import Collection, Sequence

import torch
from torch import Tensor, nn

from herdlens.screening.findings import CLEARING, DISEASES, FLAGGED, Finding, Flaw
from herdlens.screening.metadata import Label, OutputLabels, Thresholds

_QUALITY_SIZE = 112  # Quality is measured near this scale, whatever the network's input size.
_MARGIN = 8  # Frames and captions at the edges would pass for sharp detail.


class Rules(nn.Module):
    """Calibration, the sum of classes into findings, quality measures and the decision."""

    membership: Tensor

    def __init__(
        self, classes: Sequence[Label], thresholds: Thresholds, labels: OutputLabels
    ) -> None:
        super().__init__()
        self.thresholds, self.labels = thresholds, labels
        self.register_buffer("membership", membership(classes, labels.probabilities))

    def forward(
        self, photo: Tensor, short_side: Tensor, logits: Tensor, patch_logits: Tensor
    ) -> tuple[Tensor, ...]:
        """Takes (H, W, 3), (), (C,) and (C, h, w). Returns the model's outputs but `embedding`."""
        classes = (logits / self.thresholds.temperature).softmax(0)
        findings = classes @ self.membership
        confidence, top = findings.max(0)
        in_top = self.membership @ (torch.arange(len(findings)) == top).float()
        quality = measure_quality(photo)
        flaw, featureless = self._flaw(quality, short_side)
        finding = self._decide(findings, flaw >= 0, featureless)
        top_class = (classes * in_top).argmax()
        evidence = self._evidence(patch_logits, classes)
        indices = (index.int() for index in (finding, flaw, top_class))
        return *indices, confidence, findings, classes, evidence, quality

    def _decide(self, findings: Tensor, flawed: Tensor, featureless: Tensor) -> Tensor:
        limits = self.thresholds
        confidence, top = findings.max(0)
        one_hot = (torch.arange(len(findings)) == top).float()

        def top_in(group: Collection[Finding]) -> Tensor:
            return (one_hot * self._mask(group)).sum() > 0

        disease, risk = ((findings * self._mask(group)).sum() for group in (DISEASES, FLAGGED))
        alarm = top_in(DISEASES) & (disease >= limits.alarm)
        other = top_in([Finding.OTHER_CONDITION]) & (confidence >= 0.5)
        clear = top_in(CLEARING) & (risk < limits.clear) & (confidence >= 0.5)
        # A flaw blocks every answer but a flag, and a picture of nothing has no signs to flag.
        retake = featureless | (flawed & ~(alarm | other))
        index = self.labels.finding.index
        indices = torch.tensor([float(index(finding)) for finding in self.labels.probabilities])
        likeliest = (one_hot * indices).sum().long()
        finding = torch.where(alarm | other | clear, likeliest, index(Finding.UNSURE))
        return torch.where(retake, index(Finding.RETAKE), finding)

    def _mask(self, group: Collection[Finding]) -> Tensor:
        """1 at the positions of `probabilities` that belong to the group, and 0 elsewhere."""
        return torch.tensor([float(finding in group) for finding in self.labels.probabilities])

    def _flaw(self, quality: Tensor, short_side: Tensor) -> tuple[Tensor, Tensor]:
        limits = self.thresholds
        highlights, shadows, contrast, sharpness, noise = quality.unbind()
        blank, noisy = contrast < limits.min_contrast, noise > limits.max_noise
        found = {  # Of several flaws, the first here is the one reported.
            Flaw.SMALL: short_side.float() < limits.min_short_side,
            Flaw.DARK: highlights < limits.min_highlights,
            Flaw.BRIGHT: shadows > limits.max_shadows,
            Flaw.BLURRED: blank | (sharpness < limits.min_sharpness),
            Flaw.NOISY: noisy,
        }
        flaw = torch.tensor(-1)
        for kind, present in reversed(found.items()):
            flaw = torch.where(present, self.labels.flaw.index(kind), flaw)
        # A dark photo has little contrast too, and may still show a lesion.
        return flaw, noisy | (contrast < (0.05 * highlights).clamp(1.0, float(limits.min_contrast)))

    def _evidence(self, patch_logits: Tensor, classes: Tensor) -> Tensor:
        """Each condition's map, peaking at 1, weighted by that condition's probability."""
        weights = classes * (self.membership * self._mask(FLAGGED)).sum(1)
        return (normalise_maps(patch_logits) * weights[:, None, None]).sum(0)


def normalise_maps(maps: Tensor) -> Tensor:
    """How far each cell of (..., h, w) stands above its map's mean, with the highest at 1."""
    above = (maps - maps.mean((-2, -1), keepdim=True)).relu()
    return above / (above.amax((-2, -1), keepdim=True) + 1e-6)


def membership(classes: Sequence[Label], findings: Sequence[Finding]) -> Tensor:
    """A (classes, findings) matrix that sums class probabilities into findings."""
    return torch.tensor([[label.finding == f for f in findings] for label in classes]).float()


def measure_quality(photo: Tensor) -> Tensor:
    """Highlights, shadows, contrast, sharpness and noise of (H, W, 3) bytes."""
    colours = photo.float().permute(2, 0, 1)[None]
    small = nn.functional.avg_pool2d(colours, max(1, round(len(photo) / _QUALITY_SIZE)))[0]
    grey = (small * torch.tensor([0.299, 0.587, 0.114])[:, None, None]).sum(0)
    grey = grey[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
    levels = grey.flatten()
    tenth = levels.numel() // 10
    highlights = levels.topk(tenth).values[-1]
    shadows = levels.topk(tenth, largest=False).values[-1]
    contrast = (levels - levels.mean()).square().mean().sqrt()

    def shifted(down: int, right: int) -> Tensor:
        return grey[1 + down :, 1 + right :][: len(grey) - 2, : len(grey) - 2]

    # Blur flattens the second derivative sooner than the first, so their ratio does not depend on
    # contrast. The weakest direction counts, which catches camera shake.
    ratios = []
    for down, right in ((0, 1), (1, 0), (1, 1), (1, -1)):
        before, after = shifted(-down, -right), shifted(down, right)
        bend = (before + after - 2 * shifted(0, 0)).abs().mean()
        ratios.append(bend / ((after - before).abs().mean() + 1))
    # In noise, neighbours differ as much as any two pixels do.
    noise = (shifted(0, 1) - shifted(0, 0)).abs().mean() / (contrast + 1)
    return torch.stack([highlights, shadows, contrast, torch.stack(ratios).amin(0), noise])
