"""A recipe is every choice that shapes a trained model, as typed configuration."""

import math
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from herdlens.errors import TrainingError

#: Stands for the built-in model, where a backbone, a run or a model file is asked for.
BUILT_IN = "built-in"

TaskName: TypeAlias = Literal["all", "paper-a", "paper-b"]


def _check(settings: object, low: float, high: float, *names: str) -> None:
    for name in names:
        value = getattr(settings, name)
        if not low <= value <= high or value == math.inf:
            wanted = f"at least {low:,}" if high == math.inf else f"from {low:,} to {high:,}"
            raise TrainingError(f"{name} must be {wanted}, not {value}")


@dataclass(frozen=True, kw_only=True)
class FieldAugmentation:
    """Photos varied as a phone in a yard would vary them. A `*_chance` is for one view."""

    kind: Literal["farm"] = "farm"
    #: The least share of a photo's area that an ordinary crop keeps.
    min_crop: float = 0.35
    #: A tighter crop, only of photos that any part of is also free of signs. Collections hold
    #: few healthy close-ups, so without these a network learns that close means sick.
    close_up_chance: float = 0.2
    min_close_up: float = 0.1
    #: A timm model that finds those photos' muzzles, feet and coat, for the close-ups to show, and
    #: the lesions for grafts. With none, close-ups fall anywhere.
    finder: str = ""
    max_degrees: float = 15
    quarter_turn_chance: float = 0.15
    #: Strength of brightness, contrast and saturation changes.
    colour: float = 0.3
    dim_chance: float = 0.1
    grey_chance: float = 0.04
    low_resolution_chance: float = 0.25
    noise_chance: float = 0.15
    jpeg_chance: float = 0.2
    #: Blur, camera shake, low resolution or a chat app's compression, bad enough to hide signs.
    ruin_chance: float = 0
    #: The photo shrunk into a part of the frame.
    far_chance: float = 0
    splash_chance: float = 0
    #: Drawn fingers, ropes and stamped text, so that none of them marks a class.
    clutter_chance: float = 0
    #: Black corners or bars, for the same reason.
    border_chance: float = 0
    #: A lesion, or a healthy patch, blended into a healthy animal. It needs the `finder`.
    graft_chance: float = 0
    #: The photo set into one of healthy cattle, as one animal among others.
    inset_chance: float = 0

    def __post_init__(self) -> None:
        _check(self, 0.01, 1, "min_crop")
        _check(self, 0.01, self.min_crop, "min_close_up")
        _check(self, 0, 180, "max_degrees")
        _check(self, 0, 1, "colour", *(name for name in vars(self) if name.endswith("_chance")))


@dataclass(frozen=True, kw_only=True)
class AffineAugmentation:
    """The papers' way to vary the stretched photo. The defaults leave it as it is."""

    kind: Literal["affine"] = "affine"
    flip: bool = False
    #: This and the next four are the most that a view moves either way.
    max_degrees: float = 0
    #: A share of the side.
    shift: float = 0
    zoom: float = 0
    brightness: float = 0
    #: In grey levels, of 255.
    channel_shift: float = 0
    #: What shows where the photo has moved out of the frame.
    fill: Literal["black", "nearest"] = "black"

    def __post_init__(self) -> None:
        _check(self, 0, 180, "max_degrees")
        _check(self, 0, 0.9, "shift", "zoom", "brightness")
        _check(self, 0, 255, "channel_shift")


@dataclass(frozen=True, kw_only=True)
class CalibrationTargets:
    """What the thresholds must achieve on validation photos."""

    #: Clear at most this share of healthy photos: the most doubtful ones are where cases hide.
    #: Much lower, and the threshold sinks to the floor that label smoothing puts under every risk.
    healthy_cleared: float = 0.95
    #: Clear at most this share of diseased photos, even if fewer healthy ones are then cleared.
    diseased_cleared: float = 0.03
    #: Name a disease in at most this share of healthy and non-cattle photos.
    false_alarms: float = 0.005

    def __post_init__(self) -> None:
        _check(self, 0, 1, *vars(self))


@dataclass(frozen=True, kw_only=True)
class Distillation:
    """A larger network that is trained first, and whose outputs the recipe's own then learns."""

    #: A timm model name. With none, the network learns from the labels alone.
    teacher: str = ""
    #: The teacher's own training.
    trained_blocks: int = 2
    epochs: int = 2
    smallest_size: int = 0
    #: The share of the loss that follows the teacher's probabilities, and not the label.
    logit_weight: float = 0.5
    temperature: float = 2
    #: The weight of the cosine distance from the teacher's embedding.
    feature_weight: float = 3

    def __post_init__(self) -> None:
        _check(self, 0, 100, "trained_blocks", "feature_weight")
        _check(self, 1, 10_000, "epochs", "temperature")
        _check(self, 0, 1, "logit_weight")
        _check(self, 0, 2048, "smallest_size")


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """Task, network, optimiser, schedule and augmentation."""

    name: str
    #: Every class of the collection, or one paper's classes and split ratios.
    task: TaskName = "all"
    seed: int = 0

    #: A timm model name, or `BUILT_IN`.
    backbone: str
    pretrained: bool = True
    input_size: int = 224
    #: The network learns at this size, midway and at `input_size` in turn, which is quicker.
    #: With 0, it learns at `input_size` alone.
    smallest_size: int = 0
    #: Pixels are scaled as in pretraining, to -1..1, or to 0..1.
    scaling: Literal["pretrained", "signed", "unit"] = "pretrained"
    #: How many of the backbone's last blocks learn. The rest stay frozen.
    trained_blocks: int | Literal["all"] = 4
    #: Each class's logit gains the mean of this many of its strongest patches. With 0, the head is
    #: one linear layer on the pooled features.
    top_patches: int = 8
    stochastic_depth: float = 0

    epochs: int = 6
    #: How many times to train from the same start, on other batches. Averaging the weights of
    #: these runs lowers the variance between seeds, at no cost when screening.
    passes: int = 2
    #: Pool `train` and `val`, and let each pass hold out a fold of its own. Every photo then
    #: teaches the model, and also sets the thresholds through the pass that never saw it.
    cross_fit: bool = False
    #: A manifest column, such as `source`. Folds keep photos with one value of it together.
    hold_out: str = ""
    #: Over all processes together.
    batch_size: int = 32
    optimiser: Literal["adamw", "sgd"] = "adamw"
    #: SGD's momentum, or AdamW's first beta.
    momentum: float = 0.9
    head_lr: float = 1e-3
    #: For the last block. Each block before it gets `lr_decay` times the rate of the next.
    backbone_lr: float = 1e-4
    lr_decay: float = 0.8
    weight_decay: float = 0.05
    #: Whether biases and the scales of norms decay too.
    decay_vectors: bool = False
    #: The greatest norm of a step's gradient. 0 sets no limit.
    clip: float = 1
    #: Use bf16 if the hardware has it.
    mixed_precision: bool = True

    schedule: Literal["cosine", "plateau"] = "cosine"
    #: The share of steps over which the rate first rises.
    warmup: float = 0.06
    #: On a plateau, this many epochs with no lower validation loss, the rate is multiplied.
    plateau_epochs: int = 10
    plateau_factor: float = 0.2
    #: Stop after this many epochs with no lower validation loss. 0 never stops early.
    stop_after: int = 0
    #: Which epoch's weights to keep: the last, or those with the lowest validation loss.
    keep: Literal["last", "best"] = "last"

    label_smoothing: float = 0.1
    #: Classes are drawn in proportion to their size to this power: 1 is a shuffle, 0 is evenly.
    sampling_power: float = 0.5
    #: The loss weighs a class by its share of the draws to minus this power: 1 evens them out.
    class_weighting: float = 0
    augmentation: FieldAugmentation | AffineAugmentation = field(default_factory=FieldAugmentation)
    distillation: Distillation = field(default_factory=Distillation)
    targets: CalibrationTargets = field(default_factory=CalibrationTargets)

    def __post_init__(self) -> None:
        _check(self, 32, 2048, "input_size")
        _check(self, 1, 10_000, "epochs", "batch_size", "plateau_epochs")
        _check(self, 1, 100, "passes")
        _check(self, 0, math.inf, "seed", "top_patches", "stop_after", "clip")
        _check(self, 0, 10, "head_lr", "backbone_lr", "weight_decay")
        _check(self, 0, 0.99, "momentum", "stochastic_depth", "warmup", "label_smoothing")
        _check(self, 0, 1, "lr_decay", "plateau_factor", "sampling_power", "class_weighting")
        if self.smallest_size:
            _check(self, 32, self.input_size - 1, "smallest_size")
        if self.cross_fit and self.passes < 2:
            raise TrainingError("cross_fit needs 2 or more passes, one for each fold")
        if (self.cross_fit or self.smallest_size) and self.backbone == BUILT_IN:
            raise TrainingError("cross_fit and smallest_size are not for adapting")
        if self.distillation.teacher and (self.cross_fit or self.backbone == BUILT_IN):
            raise TrainingError("a distillation.teacher is not for cross_fit or for adapting")
        if self.trained_blocks != "all":
            _check(self, 0, math.inf, "trained_blocks")
        if not self.name.isprintable() or not 0 < len(self.name) <= 60:
            raise TrainingError(f"name must be one line of 1 to 60 characters, not {self.name!r}")

    @property
    def sizes(self) -> tuple[int, ...]:
        """The sizes at which the network learns."""
        midway = (self.smallest_size + self.input_size) // 2
        return (self.smallest_size, midway, self.input_size)[0 if self.smallest_size else -1 :]


@dataclass(frozen=True, kw_only=True)
class EnsembleRecipe:
    """Networks that are trained apart and joined in one model file."""

    name: str
    members: tuple[Recipe, ...]
    #: A weighted mean of every member's probabilities, or a cascade of a first network and an
    #: expert.
    kind: Literal["mean", "cascade"] = "mean"

    def __post_init__(self) -> None:
        if any(member.cross_fit for member in self.members):
            raise TrainingError("an ensemble is weighed on val, so its members cannot cross_fit")

    @property
    def first(self) -> Recipe:
        """A member that speaks for all on the task, seed, input size and targets."""
        return self.members[0]
