"""The record inside a model file: what the graph's inputs and outputs mean."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from herdlens.errors import ModelError
from herdlens.screening.findings import DISEASES, FINDINGS, FLAWS, SCORED, Finding, Flaw

#: The ONNX metadata property that holds the record, as JSON.
KEY = "herdlens"
FORMAT_VERSION = 1
MAX_INPUT_SIZE = 2048
_DAMAGE = (AttributeError, KeyError, OverflowError, RecursionError, TypeError, ValueError)


@dataclass(frozen=True)
class Label:
    """One class of photo, and what it stands for."""

    name: str
    finding: Finding
    body_part: str | None = None
    #: For a class of the user's own: its name as people write it, and what to do about it.
    title: str | None = field(default=None, compare=False)
    advice: str | None = field(default=None, compare=False)


@dataclass(frozen=True, kw_only=True)
class OutputLabels:
    """What each position means in three of the graph's outputs. By default, today's table."""

    finding: tuple[Finding, ...] = tuple(f for f in FINDINGS if f != Finding.ERROR)
    probabilities: tuple[Finding, ...] = SCORED
    flaw: tuple[Flaw, ...] = FLAWS


# What a version 1 file means if it names no labels. It must not follow changes to the table.
_VERSION_1_LABELS = {
    "finding": ["lsd", "fmd", "other-condition", "no-signs", "not-cattle", "unsure", "retake"],
    "probabilities": ["lsd", "fmd", "other-condition", "no-signs", "not-cattle"],
    "flaw": ["too small", "too dark", "too bright", "too blurred", "too noisy"],
}


@dataclass(frozen=True, kw_only=True)
class Thresholds:
    """The numbers in the decision rules. The graph applies them; this copy is for reading."""

    #: Divides the logits, so that probabilities match how often the model is right.
    temperature: float = 1.0
    #: A disease is named once the diseases' summed probability reaches this.
    alarm: float = 0.5
    #: A photo is cleared only while that sum, plus P(other condition), is below this.
    clear: float = 0.1
    min_short_side: float = 112
    #: The grey level, of 255, that the brightest tenth of the picture must reach.
    min_highlights: float = 70
    #: The grey level that the darkest tenth must stay under.
    max_shadows: float = 215
    #: Standard deviation of grey levels. Below it the picture is blank.
    min_contrast: float = 5
    min_sharpness: float = 0.42
    max_noise: float = 0.75


@dataclass(frozen=True, kw_only=True)
class Card:
    """A short model card."""

    description: str
    #: How many photos of each class the network learned from.
    training_photos: dict[str, int]
    #: Validation photos, counted by true finding and then by the finding given.
    validation: dict[str, dict[str, int]]


@dataclass(frozen=True, kw_only=True)
class Metadata:
    """Everything in a model file but its graph."""

    name: str
    input_size: int
    classes: tuple[Label, ...]
    output_labels: OutputLabels = OutputLabels()
    thresholds: Thresholds
    card: Card
    #: Perceptual hashes of the photos used to train and to calibrate, in base64.
    training_hashes: str
    calibration_hashes: str

    @property
    def findings(self) -> tuple[Finding, ...]:
        """The findings that the model has a class for. It has no probability for the others."""
        return tuple(f for f in SCORED if any(label.finding == f for label in self.classes))

    @property
    def diseases(self) -> tuple[Finding, ...]:
        """The diseases that the model covers."""
        return tuple(finding for finding in self.findings if finding in DISEASES)

    def to_json(self) -> str:
        """The record as a model file stores it."""
        record = {"format_version": FORMAT_VERSION, "diseases": self.diseases, **asdict(self)}
        return json.dumps(record)

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Read a stored record. Keys that this release does not know are passed over."""
        try:
            record = json.loads(text)
            if record["format_version"] != FORMAT_VERSION:
                raise ModelError(
                    f"it has format version {record['format_version']}, and this release reads "
                    f"version {FORMAT_VERSION}: upgrade herdlens"
                )
            return cls._from_record(record)
        except _DAMAGE as error:
            raise ModelError(f"its metadata is damaged ({error!r})") from error

    @classmethod
    def _from_record(cls, record: dict[str, Any]) -> Self:
        card, labels = record["card"], record.get("output_labels", _VERSION_1_LABELS)
        if unknown := {*labels["finding"], *labels["flaw"]} - {*FINDINGS, *FLAWS}:
            raise ModelError(
                f"it can answer {min(unknown)!r}, which this release does not know: "
                "upgrade herdlens"
            )
        metadata = cls(
            name=str(record["name"]),
            input_size=int(record["input_size"]),
            classes=tuple(
                Label(
                    str(c["name"]),
                    Finding(c["finding"]),
                    *(c.get(key) and str(c[key]) for key in ("body_part", "title", "advice")),
                )
                for c in record["classes"]
            ),
            output_labels=OutputLabels(
                finding=tuple(map(Finding, labels["finding"])),
                probabilities=tuple(map(Finding, labels["probabilities"])),
                flaw=tuple(map(Flaw, labels["flaw"])),
            ),
            thresholds=Thresholds(
                **{name: float(record["thresholds"][name]) for name in asdict(Thresholds())}
            ),
            training_hashes=str(record["training_hashes"]),
            calibration_hashes=str(record["calibration_hashes"]),
            card=Card(
                description=str(card["description"]),
                training_photos={name: int(n) for name, n in card["training_photos"].items()},
                validation={
                    truth: {given: int(n) for given, n in counts.items()}
                    for truth, counts in card["validation"].items()
                },
            ),
        )
        if not 1 <= metadata.input_size <= MAX_INPUT_SIZE:
            raise ValueError(f"input size {metadata.input_size}")
        # Half a surrogate pair, or a NaN, would fail later, wherever it is shown.
        json.dumps(asdict(metadata), ensure_ascii=False, allow_nan=False).encode()
        return metadata
