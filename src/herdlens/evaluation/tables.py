"""An evaluation's metrics as tables of text, for the terminal and the report alike."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from herdlens.evaluation.evaluation import Evaluation, ModelResult
from herdlens.evaluation.intervals import Estimate, Rate
from herdlens.evaluation.scores import Classification, Scores
from herdlens.files.plural import counted
from herdlens.screening.findings import FINDINGS, listed_diseases

_TITLES = {
    "errors": "Errors",
    "diseased_found": f"{listed_diseases('and')} found",
    "diseased_cleared": f"{listed_diseases('and')} cleared",
    "healthy_cleared": "Healthy given no-signs",
    "healthy_alarmed": f"Healthy called {listed_diseases('or')}",
    "not_cattle_alarmed": f"Not cattle, called {listed_diseases('or')}",
    "no_answer": "Unsure, retake or error",
    "f1": "F1",
    "auc": "AUC",
    "g_mean": "G-mean",
    "kappa": "Cohen's kappa",
    "mcc": "MCC",
    "false_alarms": "Given to other photos",
    "false_alarms_on_healthy": "Given to healthy photos",
    "cleared": "Wrongly cleared",
    "ppv": "Positive predictive value",
    "npv": "Negative predictive value",
}
_SIDE_BY_SIDE = ("accuracy", "balanced_accuracy", "f1", "auc", "mcc", "calibration_error")


@dataclass(frozen=True)
class Cell:
    """A figure, with its interval or count in smaller print."""

    text: str
    detail: str = ""


@dataclass(frozen=True)
class Table:
    """Rows of cells by name, under a title."""

    title: str
    columns: list[str]
    rows: dict[str, list[Cell]]
    note: str = ""


def summary_tables(evaluation: Evaluation) -> Iterator[Table]:
    """The models side by side, on new photos and then on seen ones."""
    if new := {m.name: m.scores for m in evaluation.models if m.scores}:
        yield _side_by_side("New photos", new)
    if evaluation.comparisons:
        yield Table(
            "McNemar's test",
            ["Only the first right", "Only the second right", "p", "p, corrected"],
            {
                f"{c.first} and {c.second}, by {c.level}": [
                    *(Cell(f"{n:,}") for n in (c.only_first_right, c.only_second_right)),
                    *(Cell(f"{p:.2g}") for p in (c.p, c.p_corrected)),
                ]
                for c in evaluation.comparisons
            },
            "Corrected by Holm's method. Above 0.05, these photos do not show which is better.",
        )
    if seen := {m.name: m.seen for m in evaluation.models if m.seen}:
        yield _side_by_side("Photos that a model learned from", seen)


def answers_table(scores: Scores) -> Table:
    """What users would have been told."""
    rows = {truth: [Cell(f"{n:,}") for n in row.values()] for truth, row in scores.answers.items()}
    return Table("Findings given", list(FINDINGS), rows, "Each row is a true finding.")


def screening_table(scores: Scores, prevalence: float) -> Table:
    """Each finding as a screening test."""
    note = (
        f"Abstentions count against sensitivity. Predictive values are for a herd in which "
        f"{100 * prevalence:g}% have the condition and the rest are healthy."
    )
    return _metrics("Each finding as a test", scores.screening, note)


def classification_tables(scores: Scores) -> Iterator[Table]:
    """The papers' metrics."""
    note = (
        "The largest probability is the answer. Overall figures are macro means where they apply."
    )
    levels: dict[str, Classification | None] = {
        "finding": scores.by_finding,
        "class": scores.by_class,
    }
    for level, found in levels.items():
        if found is not None:
            yield _metrics(f"Metrics by {level}", {"overall": found.overall, **found.each}, note)


def breakdown_tables(model: ModelResult) -> Iterator[Table]:
    """Headline rates by metadata column, and under field conditions."""
    parts = {f"By {column}": (rows, "") for column, rows in model.by.items()}
    if model.conditions:
        parts["Under field conditions"] = (
            model.conditions,
            "Simulated, on a sample of the photos.",
        )
    for title, (rows, note) in parts.items():
        used = [
            name for name in next(iter(rows.values())) if any(r[name].of for r in rows.values())
        ]
        cells = {value: [_cell(rates[name]) for name in used] for value, rates in rows.items()}
        yield Table(title, [_title(name) for name in used], cells, note)


def _side_by_side(title: str, models: Mapping[str, Scores]) -> Table:
    columns: dict[str, dict[str, Estimate]] = {}
    for name, scores in models.items():
        columns[name] = {key: rate for key, rate in scores.headline.items() if rate.of}
        columns[name] |= {key: scores.by_finding.overall[key] for key in _SIDE_BY_SIDE}
        if by_class := scores.by_class:
            columns[name] |= {f"{key}_by_class": by_class.overall[key] for key in _SIDE_BY_SIDE[:2]}
    first = next(iter(models.values()))
    note = (
        f"{counted(first.photos, 'photo')} in {counted(first.groups, 'group')}; "
        "95% intervals resample the groups. "
        "An error is a photo whose largest probability is for the wrong finding."
    )
    return _metrics(title, columns, note)


def _metrics(title: str, columns: Mapping[str, Mapping[str, Estimate]], note: str) -> Table:
    names = dict.fromkeys(name for figures in columns.values() for name in figures)
    rows = {_title(n): [_cell(figures.get(n)) for figures in columns.values()] for n in names}
    return Table(title, list(columns), rows, note)


def _title(name: str) -> str:
    return _TITLES.get(name) or name.replace("_", " ").capitalize()


def _cell(estimate: Estimate | None) -> Cell:
    if estimate is None or estimate.value is None:
        return Cell("")
    details = []
    if isinstance(estimate, Rate):
        details.append(f"{estimate.count:,}/{estimate.of:,}")
    if estimate.low is not None and estimate.high is not None:
        details.append(f"({100 * estimate.low:.1f} to {100 * estimate.high:.1f})")
    return Cell(f"{estimate.value:.1%}", " ".join(details))
