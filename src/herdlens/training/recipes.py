"""A recipe is every choice that shapes a trained model, as typed configuration."""

from dataclasses import dataclass, field

from herdlens.errors import TrainingError


@dataclass(frozen=True, kw_only=True)
class Augmentation:
    """How training photos are varied. Each `*_chance` is a probability for one view."""

    #: The least share of a photo's area that an ordinary crop keeps.
    min_crop: float = 0.35
    #: A tighter crop, only of photos that any part of is also free of signs. Collections hold
    #: few healthy close-ups, so without these a network learns that close means sick.
    close_up_chance: float = 0.2
    min_close_up: float = 0.1
    max_degrees: float = 15
    quarter_turn_chance: float = 0.15
    #: Strength of brightness, contrast and saturation changes.
    colour: float = 0.3
    dim_chance: float = 0.1
    grey_chance: float = 0.04
    low_resolution_chance: float = 0.25
    noise_chance: float = 0.15
    jpeg_chance: float = 0.2


@dataclass(frozen=True, kw_only=True)
class Targets:
    """What the thresholds must achieve on validation photos."""

    #: Clear at most this share of healthy photos: the most doubtful ones are where cases hide.
    #: Much lower, and the threshold sinks to the floor that label smoothing puts under every risk.
    healthy_cleared: float = 0.95
    #: Clear at most this share of diseased photos, even if fewer healthy ones are then cleared.
    diseased_cleared: float = 0.03
    #: Name a disease in at most this share of healthy and non-cattle photos.
    false_alarms: float = 0.005


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """Network, optimiser, schedule and augmentation."""

    name: str
    #: A timm model name.
    backbone: str
    pretrained: bool = True
    input_size: int = 224
    #: How many of the backbone's last blocks learn. The rest stay frozen.
    trained_blocks: int = 4
    #: Each class's logit gains the mean of this many of its strongest patches.
    top_patches: int = 8
    epochs: int = 6
    #: How many times to train from the same start, on other batches. The weights are averaged,
    #: which evens out each pass's luck at no cost when screening.
    passes: int = 2
    batch_size: int = 32
    head_lr: float = 1e-3
    #: For the last block. Each block before it gets `lr_decay` times the rate of the next.
    backbone_lr: float = 1e-4
    lr_decay: float = 0.8
    weight_decay: float = 0.05
    #: The share of steps that warm up before the cosine schedule.
    warmup: float = 0.06
    label_smoothing: float = 0.1
    #: Classes are drawn in proportion to their size to this power: 1 is as given, 0 is evenly.
    sampling_power: float = 0.5
    seed: int = 0
    augmentation: Augmentation = field(default_factory=Augmentation)
    targets: Targets = field(default_factory=Targets)

    def __post_init__(self) -> None:
        for name in ("input_size", "top_patches", "epochs", "passes", "batch_size"):
            if getattr(self, name) < 1:
                raise TrainingError(f"{name} must be at least 1, not {getattr(self, name)}")


RECIPES = {
    recipe.name: recipe
    for recipe in (
        Recipe(name="dinov2", backbone="vit_small_patch14_dinov2.lvd142m"),
        # Runs in seconds with no download, to check a set-up. Its models are of no use on a farm.
        Recipe(
            name="debug",
            backbone="test_vit",
            pretrained=False,
            input_size=64,
            top_patches=2,
            batch_size=8,
            backbone_lr=1e-3,
            head_lr=1e-2,
        ),
    )
}


def recipe_named(name: str) -> Recipe:
    """Look up a recipe."""
    if name not in RECIPES:
        raise TrainingError(f"there is no recipe {name!r}; choose from {', '.join(RECIPES)}")
    return RECIPES[name]
