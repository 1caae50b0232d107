"""What the phone app is told about a model, so that it works out none of this itself."""

import io
from collections.abc import Collection, Mapping
from dataclasses import asdict
from typing import Any, TypeAlias

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from herdlens.hub.phone_app.first_network import PENDING, FirstNetwork
from herdlens.screening import heatmap
from herdlens.screening.decoding.decode import Pixels, decode
from herdlens.screening.findings import CLEARING, NOT_CLEARED, Finding
from herdlens.screening.metadata import Metadata
from herdlens.screening.model import INPUTS, Model, open_session

Outputs: TypeAlias = dict[str, list[float]]
_CANDIDATE_PICTURES = 50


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


def self_test(model: Model, picture: bytes | None = None) -> tuple[bytes, Outputs]:
    """A PNG file, and the outputs that a correct decoder, resize and runtime give for it."""
    picture = picture or _test_picture(0)
    prediction = model.predict(*_inputs(model, picture))
    outputs = {
        "finding": model.metadata.output_labels.finding.index(prediction.finding),
        "class_probabilities": list(prediction.class_probabilities.values()),
        "quality": list(prediction.quality.values()),
        "embedding": prediction.embedding,
    }
    return picture, _rounded(outputs)


def first_network_self_test(model: Model, first: FirstNetwork) -> tuple[bytes, Outputs]:
    """The same for a first network, on a picture that it passes on, so the expert is tested too."""
    session = open_session(first.graph)
    names = [PENDING, "finding", "class_probabilities", "quality", "embedding"]
    for seed in range(_CANDIDATE_PICTURES):
        picture = _test_picture(seed)
        pixels, short_side = _inputs(model, picture)
        inputs = dict(zip(INPUTS, (pixels, np.array(short_side, np.int32)), strict=True))
        outputs = dict(zip(names, session.run(names, inputs), strict=True))
        if outputs[PENDING]:
            break
    return picture, _rounded(outputs)


def _test_picture(seed: int) -> bytes:
    """Coloured squares. Seeds above 0 lay them faintly over a brown hide with round spots."""
    rng = np.random.default_rng(seed)
    cells = Image.fromarray(rng.integers(0, 256, (25, 33, 3), np.uint8))
    picture = cells.resize((330, 250), Image.Resampling.NEAREST)
    if seed:
        brown = np.sort(rng.integers(40, 200, 3))[::-1]
        hide = Image.new("RGB", picture.size, tuple(brown.tolist()))
        pen, radius = ImageDraw.Draw(hide), int(rng.integers(4, 16))
        for x, y in rng.integers(0, picture.size, (60, 2)).tolist():
            pen.circle((x + 2, y + 2), radius, tuple((brown // 2).tolist()))
            pen.circle((x, y), radius, tuple((brown + 20).tolist()))
        picture = Image.blend(hide.filter(ImageFilter.BoxBlur(2)), picture, rng.uniform(0, 0.15))
    file = io.BytesIO()
    picture.save(file, "PNG")
    return file.getvalue()


def _inputs(model: Model, picture: bytes) -> tuple[Pixels, int]:
    decoded = decode(picture, model.metadata.input_size)
    return decoded.pixels, min(decoded.size)


def _rounded(outputs: Mapping[str, Any]) -> Outputs:
    """Processors differ in the last digits, and phones would take any difference for an update."""
    return {
        name: [round(float(value), 4) for value in np.ravel(values)]
        for name, values in outputs.items()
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
