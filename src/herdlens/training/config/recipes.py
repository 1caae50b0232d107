"""The named recipes. docs/toolkit/papers.md says how unclear passages were read."""

from dataclasses import replace

from herdlens.errors import TrainingError
from herdlens.training.config.schema import (
    BUILT_IN,
    AffineAugmentation,
    CalibrationTargets,
    Distillation,
    EnsembleRecipe,
    FieldAugmentation,
    Recipe,
)

DINOV2 = Recipe(name="dinov2", backbone="vit_small_patch14_dinov2.lvd142m")

_FIELD_VIEWS = FieldAugmentation(
    finder=DINOV2.backbone,
    close_up_chance=0.4,
    min_close_up=0.04,
    low_resolution_chance=0.1,
    ruin_chance=0.12,
    far_chance=0.06,
    splash_chance=0.07,
    clutter_chance=0.15,
)

# The built-in model.
FIELD = replace(
    DINOV2,
    name="field",
    smallest_size=112,
    epochs=5,
    passes=4,
    cross_fit=True,
    label_smoothing=0.02,  # More would blur the line between sure and very sure.
    augmentation=_FIELD_VIEWS,
    targets=CalibrationTargets(diseased_cleared=0.01),
)

EXPERT = replace(
    FIELD,
    name="expert",
    epochs=3,
    passes=2,
    cross_fit=False,
    sampling_power=0.35,
    augmentation=replace(_FIELD_VIEWS, border_chance=0.06, graft_chance=0.2, inset_chance=0.06),
)

DISTILLED = replace(
    EXPERT,
    name="distilled",
    backbone="mobilenetv3_large_100.ra_in1k",
    smallest_size=160,
    trained_blocks="all",
    top_patches=4,
    epochs=12,
    passes=1,
    backbone_lr=8e-4,
    lr_decay=0.95,
    augmentation=replace(_FIELD_VIEWS, border_chance=0.06, graft_chance=0.12, inset_chance=0.22),
    distillation=Distillation(teacher="vit_base_patch14_dinov2.lvd142m", smallest_size=112),
)

CASCADE = EnsembleRecipe(name="cascade", members=(DISTILLED, EXPERT), kind="cascade")

# A new head over the built-in model, which stays frozen.
ADAPT = Recipe(name="adapt", backbone=BUILT_IN, trained_blocks=0, passes=1, batch_size=16)

# Runs in seconds with no download, to check a set-up. Its models are of no use on a farm.
DEBUG = Recipe(
    name="debug",
    backbone="test_vit",
    pretrained=False,
    input_size=64,
    top_patches=2,
    batch_size=8,
    backbone_lr=1e-3,
    head_lr=1e-2,
)


def _plain(name: str, backbone: str, lr: float) -> Recipe:
    """What the papers share: a linear head, one rate, shuffled photos and no refinements."""
    return Recipe(
        name=name,
        backbone=backbone,
        top_patches=0,
        passes=1,
        batch_size=32,
        head_lr=lr,
        backbone_lr=lr,
        lr_decay=1,
        weight_decay=0,
        decay_vectors=True,
        clip=0,
        warmup=0,
        label_smoothing=0,
        sampling_power=1,
    )


def _paper_a(name: str, backbone: str, lr: float = 3e-4, epochs: int = 50) -> Recipe:
    return replace(
        _plain(name, backbone, lr),
        scaling="signed",
        trained_blocks="all",
        weight_decay=1e-4,
        epochs=epochs,
        augmentation=AffineAugmentation(flip=True, max_degrees=10),
    )


def _paper_b(name: str, backbone: str, lr: float, trained_blocks: int) -> Recipe:
    return replace(
        _plain(name, backbone, lr),
        scaling="unit",
        trained_blocks=trained_blocks,
        epochs=200,
        schedule="plateau",
        plateau_epochs=10,
        plateau_factor=0.2,
        stop_after=20,
        keep="best",
        augmentation=AffineAugmentation(
            max_degrees=35, shift=0.3, zoom=0.3, brightness=0.4, channel_shift=60, fill="nearest"
        ),
    )


_VIT = "vit_base_patch16_224.augreg2_in21k_ft_in1k"
_MEMBERS = (
    replace(_paper_b("vgg16", "vgg16.tv_in1k", 1e-4, 13), weight_decay=0.01),
    replace(
        _paper_b("resnet50", "resnet50.a1_in1k", 0.005, 5), optimiser="sgd", stochastic_depth=0.2
    ),
    replace(
        _paper_b("inceptionv3", "inception_v3.tv_in1k", 0.005, 3),
        optimiser="sgd",
        label_smoothing=0.1,
    ),
)
_ALL: tuple[Recipe | EnsembleRecipe, ...] = (
    ADAPT,
    CASCADE,
    DISTILLED,
    EXPERT,
    FIELD,
    DINOV2,
    _paper_a("vit", _VIT),
    # The paper's rate, with no warm-up, wrecks the pretrained weights.
    _paper_a("vit-gentle", _VIT, lr=3e-5, epochs=15),
    _paper_a("mobilenetv2", "mobilenetv2_100.ra_in1k"),
    _paper_a("densenet201", "densenet201.tv_in1k"),
    _paper_a("xception", "legacy_xception.tf_in1k"),
    _paper_a("resnetv2", "resnetv2_50.a1h_in1k"),
    *_MEMBERS,
    EnsembleRecipe(name="ensemble", members=_MEMBERS),
    DEBUG,
)
RECIPES = {recipe.name: recipe for recipe in _ALL}


def teacher_of(student: Recipe) -> Recipe:
    """The recipe of a student's teacher."""
    settings = student.distillation
    return replace(
        DINOV2,
        name="teacher",
        seed=student.seed,
        backbone=settings.teacher,
        pretrained=student.pretrained,
        input_size=student.input_size,
        trained_blocks=settings.trained_blocks,
        epochs=settings.epochs,
        smallest_size=settings.smallest_size,
        passes=1,
        batch_size=student.batch_size,
        mixed_precision=student.mixed_precision,
        label_smoothing=student.label_smoothing,
        sampling_power=student.sampling_power,
    )


def recipe_named(name: str) -> Recipe | EnsembleRecipe:
    """Look up a recipe."""
    if name not in RECIPES:
        raise TrainingError(f"there is no recipe {name!r}; choose from {', '.join(RECIPES)}")
    return RECIPES[name]
