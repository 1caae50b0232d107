"""An evaluation as one HTML page."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from herdlens.dataset.captions import caption
from herdlens.dataset.collection import Photo
from herdlens.evaluation import plots, tables
from herdlens.evaluation.evaluation import Evaluation, ModelResult, Predictions
from herdlens.evaluation.prediction_arrays import Outcomes
from herdlens.files.html import data_url, write_page
from herdlens.files.parallel import map_in_order
from herdlens.screening.advice import percent
from herdlens.screening.findings import CLEARING, DISEASES
from herdlens.screening.result import Screening

_MISTAKES = 24
_PICTURE_SIZE = 360


@dataclass(frozen=True)
class _Section:
    result: ModelResult
    tables: list[tables.Table]
    plots: dict[str, str]
    mistakes: list[tuple[Photo, Screening, str | None]]


def write_report(path: Path, evaluation: Evaluation, predictions: Predictions) -> None:
    """Write the page."""
    write_page(
        path,
        "herdlens.evaluation",
        "evaluation.html",
        evaluation=evaluation,
        summary=list(tables.summary_tables(evaluation)),
        sections=[
            _section(model, evaluation.prevalence, predictions) for model in evaluation.models
        ],
        caption=caption,
        percent=percent,
    )


def worst_mistakes(outcomes: Outcomes) -> list[int]:
    """Cleared cases first, then false alarms, then other errors; the most confident first."""
    scored, diseased = outcomes.findings, outcomes.labelled(*DISEASES)
    missed = diseased & outcomes.given_as(*CLEARING)
    alarmed = outcomes.labelled(*CLEARING) & outcomes.given_as(*DISEASES)
    true_class_probability = scored.probabilities[np.arange(len(outcomes)), scored.truth]
    order = np.lexsort((true_class_probability, ~scored.answered, ~alarmed, ~missed))
    return list(map(int, order[~scored.correct[order]][:_MISTAKES]))


def _section(result: ModelResult, prevalence: float, predictions: Predictions) -> _Section:
    outcomes, screener = predictions.outcomes[result.name], predictions.screeners[result.name]
    scores = result.scores or result.seen
    assert scores is not None

    def mistake(index: int) -> tuple[Photo, Screening, str | None]:
        photo = predictions.photos[index]
        screening = screener.screen(photo.path, heatmap=True)
        if screening.heatmap is None:
            return photo, screening, None
        screening.heatmap.thumbnail((_PICTURE_SIZE, _PICTURE_SIZE))
        return photo, screening, data_url(screening.heatmap)

    return _Section(
        result,
        [
            tables.answers_table(scores),
            tables.screening_table(scores, prevalence),
            *tables.classification_tables(scores),
            *tables.breakdown_tables(result),
        ],
        plots.report_plots(outcomes),
        list(map_in_order(mistake, worst_mistakes(outcomes))),
    )
