"""What the phone app is told about a model, so that it works out none of this itself."""

import io
from collections.abc import Collection
from dataclasses import asdict

import numpy as np
from PIL import Image

from herdlens.screening import heatmap
from herdlens.screening.decoding.decode import decode
from herdlens.screening.findings import CLEARING, NOT_CLEARED, Finding
from herdlens.screening.metadata import Metadata
from herdlens.screening.model import Model


def describe(model: Model) -> dict[str, object]:
    """The meaning of the graph's outputs, and the facts for the About page."""
    metadata = model.metadata
    return {
        "id": model.id,
        "description": metadata.card.description,
        "input_size": metadata.input_size,
        "classes": [asdict(label) for label in metadata.classes],
        "findings": metadata.output_labels.finding,
        "scored": metadata.output_labels.probabilities,
        "flaws": metadata.output_labels.flaw,
        "diseases": metadata.diseases,
        "heatmap_scale": heatmap.SCALE.tolist(),
        "training_photos": sum(metadata.card.training_photos.values()),
        "accuracy": _accuracy(metadata),
    }


def self_test(model: Model) -> tuple[bytes, dict[str, list[float]]]:
    """A PNG file, and the outputs that a correct decoder, resize and runtime give for it."""
    cells = np.random.default_rng(0).integers(0, 256, (25, 33, 3), np.uint8)
    file = io.BytesIO()
    Image.fromarray(cells).resize((330, 250), Image.Resampling.NEAREST).save(file, "PNG")
    decoded = decode(file.getvalue(), model.metadata.input_size)
    prediction = model.predict(decoded.pixels, min(decoded.size))
    outputs: dict[str, list[float]] = {
        "finding": [model.metadata.output_labels.finding.index(prediction.finding)],
        "class_probabilities": list(prediction.class_probabilities.values()),
        "quality": list(prediction.quality.values()),
        "embedding": prediction.embedding.ravel().tolist(),
    }
    # Processors differ in the last digits, and phones would take any difference for an update.
    return file.getvalue(), {
        name: [round(value, 4) for value in values] for name, values in outputs.items()
    }


def _accuracy(metadata: Metadata) -> dict[str, dict[str, int]]:
    """Counts from the model's card. A measure with no photos behind it is left out."""
    counts = metadata.card.validation

    def share(truths: Collection[str], answers: Collection[str]) -> dict[str, int]:
        cells = [cell for truth in truths for cell in counts.get(truth, {}).items()]
        return {
            "count": sum(n for answer, n in cells if answer in answers),
            "of": sum(n for _, n in cells),
        }

    shares = {
        **{disease.value: share([disease], [disease]) for disease in metadata.diseases},
        "missed": share(metadata.diseases, CLEARING),
        "false_alarms": share([Finding.NO_SIGNS], metadata.diseases),
        "no_answer": share(counts, NOT_CLEARED),
    }
    return {name: value for name, value in shares.items() if value["of"]}
