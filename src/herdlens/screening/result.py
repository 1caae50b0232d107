"""The answer for one photo, and its flat form in result files."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Self, TypeAlias

from PIL import Image

from herdlens.screening.advice import advise
from herdlens.screening.decoding.exif import Capture
from herdlens.screening.findings import DISEASES, FLAGGED, SCORED, Finding
from herdlens.screening.model import Prediction

Row: TypeAlias = dict[str, Any]

_PROBABILITY_COLUMNS = {finding.value: f"p_{finding.replace('-', '_')}" for finding in SCORED}
COLUMNS = (
    *("path", "finding", "confidence", "body_part"),
    *_PROBABILITY_COLUMNS.values(),
    *("reason", "taken_at", "latitude", "longitude", "model"),
)
_MOST_URGENT_FIRST = (
    DISEASES,
    (Finding.OTHER_CONDITION,),
    (Finding.UNSURE,),
    (Finding.RETAKE,),
    (Finding.ERROR,),
    (Finding.NO_SIGNS,),
    (Finding.NOT_CATTLE,),
)


@dataclass(frozen=True, kw_only=True)
class Screening:
    """What herdlens made of one photo."""

    #: `None` for a photo that did not come from a file.
    path: str | None
    finding: Finding
    #: The largest of `probabilities`.
    confidence: float | None = None
    body_part: str | None = None
    #: By finding. `None` where the model does not cover one, and throughout for an `error`.
    probabilities: dict[str, float | None] = field(
        default_factory=lambda: dict.fromkeys(_PROBABILITY_COLUMNS)
    )
    reason: str | None = None
    taken_at: datetime | None = None
    latitude: float | None = None
    longitude: float | None = None
    model: str
    #: What the model's maker says to do about the condition in `reason`. `advice` ends with it.
    condition_advice: str | None = field(default=None, repr=False, compare=False)
    #: The model's raw outputs: class probabilities, evidence, quality measures and embedding.
    prediction: Prediction | None = field(default=None, repr=False, compare=False)
    #: The evidence drawn over the upright photo, if it was asked for.
    heatmap: Image.Image | None = field(default=None, repr=False, compare=False)

    @classmethod
    def of(
        cls,
        path: str | None,
        model: str,
        prediction: Prediction,
        capture: Capture,
        heatmap: Image.Image | None,
    ) -> Self:
        """Put a forward pass and a camera's record together."""
        finding, label = prediction.finding, prediction.top_class
        reason = condition_advice = None
        if finding == Finding.RETAKE:
            reason = str(prediction.flaw)
        elif finding == Finding.OTHER_CONDITION and label.name != finding:
            reason = label.name
            condition_advice = label.advice and f"{label.title or label.name}: {label.advice}"
        return cls(
            path=path,
            finding=finding,
            confidence=round(prediction.confidence, 4),
            body_part=None if finding == Finding.RETAKE else label.body_part,
            probabilities={
                name: None if p is None else round(p, 4)
                for name, p in prediction.probabilities.items()
            },
            reason=reason,
            condition_advice=condition_advice,
            taken_at=capture.taken_at,
            latitude=capture.latitude,
            longitude=capture.longitude,
            model=model,
            prediction=prediction,
            heatmap=heatmap,
        )

    @property
    def advice(self) -> str:
        """What to do now, in plain English."""
        general = advise(self.finding, self.body_part, self.reason, self.probabilities)
        return f"{general} {self.condition_advice}" if self.condition_advice else general

    @property
    def urgency(self) -> tuple[int, float]:
        """A sort key that puts the most urgent first: by finding, then by the chance of disease."""
        rank = next(i for i, group in enumerate(_MOST_URGENT_FIRST) if self.finding in group)
        worrying = DISEASES if self.finding in DISEASES else FLAGGED
        return rank, -sum(self.probabilities[finding] or 0 for finding in worrying)

    def row(self) -> Row:
        """The result as CSV and JSON files hold it."""
        values = vars(self) | {_PROBABILITY_COLUMNS[f]: p for f, p in self.probabilities.items()}
        values["finding"] = self.finding.value
        values["taken_at"] = self.taken_at and self.taken_at.isoformat()
        return {column: values[column] for column in COLUMNS}

    @classmethod
    def from_row(cls, row: Row) -> Self:
        """The reverse of `row`. A row from before a disease was added has no column for it."""
        values = dict(row)
        values["probabilities"] = {f: values.pop(c, None) for f, c in _PROBABILITY_COLUMNS.items()}
        values["finding"] = Finding(row["finding"])
        values["taken_at"] = row["taken_at"] and datetime.fromisoformat(row["taken_at"])
        return cls(**values)
