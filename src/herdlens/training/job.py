"""What one `train` command asks for: a run of any recipe, or several."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from herdlens.dataset.collection import Photo
from herdlens.errors import TrainingError
from herdlens.files.json_reports import check_outputs, write_json
from herdlens.training.config import settings
from herdlens.training.config.schema import EnsembleRecipe, Recipe
from herdlens.training.data.split import Split, prepare
from herdlens.training.engine.context import Context
from herdlens.training.ensemble.run import train_ensemble, with_reused_members
from herdlens.training.gan.candidates import with_accepted
from herdlens.training.models.network import check_backbone
from herdlens.training.run import train_network
from herdlens.training.run_folder import Run, check_free
from herdlens.training.run_summary import SUMMARY, SUMMARY_KIND, Summary, summarise


@dataclass(frozen=True, kw_only=True)
class Job:
    """A recipe, and how often to run it."""

    recipe: Recipe | EnsembleRecipe
    folder: Path
    #: Run on one split with this many seeds, counting up from the recipe's.
    seeds: int | None = None
    folds: int | None = None
    #: Finished runs that an ensemble takes as members.
    reuse: Sequence[Path] = ()
    #: A GAN's folder, whose accepted pictures join `train`.
    synthetic: Path | None = None

    def __post_init__(self) -> None:
        if self.seeds and self.folds:
            raise TrainingError("choose --seeds or --folds, not both")
        if self.synthetic and self.folds:
            raise TrainingError("a GAN has learned from every fold: use --synthetic with --seeds")
        if self.synthetic and isinstance(self.recipe, Recipe) and self.recipe.cross_fit:
            raise TrainingError(
                "a GAN has learned from every fold: --synthetic rules out cross_fit"
            )
        if self.reuse and (self.seeds or self.folds or isinstance(self.recipe, Recipe)):
            raise TrainingError("--reuse is for a single run of --recipe ensemble or cascade")


def train(photos: Sequence[Photo], job: Job, context: Context) -> Summary | None:
    """Carry out a job, or go on with one that was stopped. Several runs give a summary."""
    dist, recipe = context.dist, job.recipe
    first = recipe if isinstance(recipe, Recipe) else recipe.first
    for member in [recipe] if isinstance(recipe, Recipe) else recipe.members:
        finder = getattr(member.augmentation, "finder", "")
        for name in filter(None, (finder, member.distillation.teacher)):
            check_backbone(name)
        check_backbone(member.backbone)
    if first.hold_out and not (job.folds or first.cross_fit):
        raise TrainingError("--hold-out decides what is in each fold: add --folds")
    reused = dist.run_on_main(lambda: [Run(folder) for folder in job.reuse])
    if isinstance(recipe, EnsembleRecipe):
        recipe = with_reused_members(recipe, reused)
    recipes = {"": recipe}
    if job.seeds:
        seeds = range(first.seed, first.seed + job.seeds)
        recipes = {f"seed-{seed}": settings.changed(recipe, {"seed": seed}) for seed in seeds}
    elif job.folds:
        recipes = {f"fold-{number + 1}": recipe for number in range(job.folds)}

    def splits_for_runs() -> dict[str, Split]:
        for name, each in recipes.items():
            check_free(job.folder / name, each)
        if len(recipes) > 1:
            check_outputs(SUMMARY_KIND, job.folder / SUMMARY, None)
        split = prepare(photos, first.task, first.seed, context.on_progress, context.log)
        splits = [split] * len(recipes)
        if job.folds:
            splits = split.folds(job.folds, first.seed, first.hold_out)
        if job.synthetic:
            splits = [with_accepted(split, job.synthetic, first.task)] * len(recipes)
            context.log(f"Added {len(splits[0].photos) - len(split.photos):,} synthetic pictures.")
        for each_split in splits:
            each_split.classes()  # Refuse an unfit fold before any other is trained.
        return dict(zip(recipes, splits, strict=True))

    splits = dist.run_on_main(splits_for_runs)
    for name, each in recipes.items():
        if name:
            context.log(f"Run {name}:")
        if isinstance(each, Recipe):
            train_network(splits[name], each, job.folder / name, context)
        else:
            train_ensemble(
                splits[name], each, job.folder / name, context, {r.recipe.name: r for r in reused}
            )
    return dist.run_on_main(lambda: _summary(splits, job)) if len(recipes) > 1 else None


def _summary(splits: dict[str, Split], job: Job) -> Summary:
    part = next(iter(splits.values())).held_out()[0].split
    summary = summarise(splits, job.folder, "each run's own fold" if job.folds else str(part))
    write_json(job.folder / SUMMARY, SUMMARY_KIND, summary)
    return summary
