"""Running a model file. The graph decides; this module only names what it returns."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from herdlens.errors import ModelError
from herdlens.files.parallel import usable_cores
from herdlens.screening.decoding.decode import Pixels
from herdlens.screening.findings import DATA_FOLDER, SCORED, Finding, Flaw
from herdlens.screening.metadata import KEY, Label, Metadata
from herdlens.screening.runtime import load_onnxruntime

DEFAULT_MODEL = DATA_FOLDER / "default.onnx"
MAX_MODEL_BYTES = 2**31  # The most that one ONNX file can hold.

INPUTS = ("photo", "short_side")
OUTPUTS = (
    "finding",
    "flaw",
    "top_class",
    "confidence",
    "probabilities",
    "class_probabilities",
    "evidence",
    "quality",
    "embedding",
)
QUALITY_MEASURES = ("highlights", "shadows", "contrast", "sharpness", "noise")


@dataclass(frozen=True, kw_only=True)
class Prediction:
    """One forward pass."""

    finding: Finding
    flaw: Flaw | None
    #: The likeliest class within the likeliest finding.
    top_class: Label
    confidence: float
    #: `None` for a finding that the model has no class for.
    probabilities: dict[str, float | None]
    class_probabilities: dict[str, float]
    #: Where signs of a condition were seen, from 0 to 1, on a coarse grid over the whole photo.
    evidence: NDArray[np.float32]
    quality: dict[str, float]
    embedding: NDArray[np.float32]


def open_session(graph: bytes | Path) -> Any:
    """A CPU session that leaves idle cores to the threads that decode."""
    onnxruntime = load_onnxruntime()
    onnxruntime.disable_telemetry_events()  # In case the program loaded it before herdlens.
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = min(usable_cores(), 8)
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


class Model:
    """A loaded model file. Threads may share one."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        load_onnxruntime()  # If this fails, the file is not to blame.
        self.path = DEFAULT_MODEL if path is None else Path(path)
        try:
            digest = self._load()
        except ModelError as error:
            raise self._unusable(str(error)) from error
        #: The model's name and the start of its file's SHA-256, as results give it.
        self.id = f"{self.metadata.name}-{digest[:8]}"
        self._findings = self.metadata.findings

    def predict(self, pixels: Pixels, short_side: int) -> Prediction:
        """Screen one photo, given at the input size."""
        inputs = dict(zip(INPUTS, (pixels, np.array(short_side, np.int32)), strict=True))
        classes, labels = self.metadata.classes, self.metadata.output_labels
        try:
            out = dict(zip(OUTPUTS, self._session.run(OUTPUTS, inputs), strict=True))
            if not np.isfinite(out["probabilities"]).all():
                raise ValueError("a probability is not a number")
            scores = dict(zip(labels.probabilities, out["probabilities"].tolist(), strict=True))
            return Prediction(
                finding=labels.finding[out["finding"]],
                flaw=labels.flaw[out["flaw"]] if out["flaw"] >= 0 else None,
                top_class=classes[out["top_class"]],
                confidence=float(out["confidence"]),
                probabilities={
                    finding.value: scores[finding] if finding in self._findings else None
                    for finding in SCORED
                },
                class_probabilities={
                    label.name: p
                    for label, p in zip(classes, out["class_probabilities"].tolist(), strict=True)
                },
                evidence=out["evidence"],
                quality=dict(zip(QUALITY_MEASURES, out["quality"].tolist(), strict=True)),
                embedding=out["embedding"],
            )
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise self._unusable(f"its graph does not match its metadata ({error})") from error

    def _load(self) -> str:
        if not self.path.is_file():
            raise ModelError("there is no such file")
        if self.path.stat().st_size > MAX_MODEL_BYTES:
            raise ModelError("it is larger than 2 GiB")
        try:
            with self.path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
            self._session = open_session(self.path)
        except OSError as error:
            raise ModelError(error.strerror) from error
        except Exception as error:
            raise ModelError(f"it is damaged, or not an ONNX file ({error})") from error
        record = self._session.get_modelmeta().custom_metadata_map.get(KEY)
        if record is None:
            raise ModelError("it is an ONNX file, but not one that herdlens made")
        self.metadata = Metadata.from_json(record)
        return digest

    def _unusable(self, cause: str) -> ModelError:
        return ModelError(f"cannot use the model {self.path}: {cause}")
