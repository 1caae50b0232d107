"""The generator and the discriminator."""

import itertools

import torch
from torch import Tensor, nn
from torch.nn.utils.parametrizations import spectral_norm

LATENT, SIZE = 128, 128
_SLOPE = 0.2
_CLASS_VALUES = 8  # With as many as the noise has, the class drowns it and every picture is alike.


class Generator(nn.Module):
    """Noise (B, 128) and class indices (B,) to pictures (B, 3, 128, 128) from -1 to 1."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.classes = nn.Embedding(classes, _CLASS_VALUES)
        layers: list[nn.Module] = [
            nn.Linear(LATENT + _CLASS_VALUES, 512 * 8 * 8, bias=False),
            nn.Unflatten(1, (512, 8, 8)),
        ]
        for before, after in itertools.pairwise((512, 256, 128, 64, 3)):
            upsample = nn.ConvTranspose2d(before, after, 4, stride=2, padding=1, bias=after == 3)
            layers += [nn.BatchNorm2d(before), nn.LeakyReLU(_SLOPE), upsample]
        self.layers = _initialised(nn.Sequential(*layers, nn.Tanh()))

    def forward(self, noise: Tensor, targets: Tensor) -> Tensor:
        """Draw one picture for each row."""
        pictures: Tensor = self.layers(torch.cat([noise, self.classes(targets)], 1))
        return pictures


class Discriminator(nn.Module):
    """Pictures and class indices to logits (B,) of being real. The loss applies the sigmoid."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for before, after in itertools.pairwise((3, 32, 64, 128, 256, 256)):
            layers.append(nn.Conv2d(before, after, 4, stride=2, padding=1, bias=before == 3))
            layers += [nn.BatchNorm2d(after)] if before > 3 else []
            layers.append(nn.LeakyReLU(_SLOPE))
        self.layers = _initialised(nn.Sequential(*layers, nn.Flatten()))
        # One verdict for any class, and one for each. Unbounded, they soon leave no gradient.
        self.verdicts = spectral_norm(nn.Linear(256 * 4 * 4, 1 + classes))

    def forward(self, pictures: Tensor, targets: Tensor) -> Tensor:
        """Judge each picture as one of its class."""
        features = self.layers(pictures.contiguous(memory_format=torch.channels_last))
        verdicts: Tensor = self.verdicts(features).float()
        return verdicts[:, 0] + verdicts.gather(1, 1 + targets[:, None])[:, 0]


def _initialised(layers: nn.Sequential) -> nn.Sequential:
    for layer in layers:
        if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d | nn.Linear):
            nn.init.normal_(layer.weight, std=0.02)
    return layers
