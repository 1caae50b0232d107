"""The kit for native apps: a ZIP of a model file and all that an app needs around it."""

import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from string import Template

import numpy as np

from herdlens._version import __version__
from herdlens.screening.decoding.decode import decode
from herdlens.screening.findings import DATA_FOLDER
from herdlens.screening.model import INPUTS, OUTPUTS, open_session
from herdlens.screening.screener import Screener
from herdlens.training.deployment.sample_pictures import sample_pictures

_README = Path(__file__).parent / "templates" / "kit-readme.md"


def write_kit(model_file: Path, pretrained: Mapping[str, str | None], path: Path) -> None:
    """`pretrained` gives the licence, if known, of each backbone that a run started from."""
    screener = Screener(model_file)
    model = screener.model
    readme = Template(_README.read_text("utf-8")).substitute(
        model=model.id,
        version=__version__,
        size=model.metadata.input_size,
        pretrained="".join(
            f"\nThis model was trained from timm's `{name}` weights. Their licence, which timm "
            f"gives as {licence or 'unknown'}, also applies to it.\n"
            for name, licence in pretrained.items()
        ),
    )
    files = {
        "README.md": readme.encode(),
        "LICENCE.txt": (DATA_FOLDER / "model-licence.txt").read_bytes(),
        "model.onnx": model_file.read_bytes(),
        "metadata.json": _json(json.loads(model.metadata.to_json())),
        **{f"data/{file.name}": file.read_bytes() for file in sorted(DATA_FOLDER.glob("*.json"))},
        **_test_files(screener),
    }
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)  # It has a fixed date, so equal kits are equal files.
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)


def _test_files(screener: Screener) -> dict[str, bytes]:
    """Each picture, the input tensor made from it, and the answers to both."""
    session = open_session(screener.model.path)
    files: dict[str, bytes] = {}
    cases = []
    for name, png in sample_pictures().items():
        decoded, result = decode(png, screener.model.metadata.input_size), screener.screen(png)
        short_side = min(decoded.size)
        inputs = dict(zip(INPUTS, (decoded.pixels, np.array(short_side, np.int32)), strict=True))
        outputs = zip(OUTPUTS, session.run(OUTPUTS, inputs), strict=True)
        files |= {f"tests/{name}.png": png, f"tests/{name}.rgb": decoded.pixels.tobytes()}
        cases.append(
            {
                "picture": f"{name}.png",
                "photo": f"{name}.rgb",
                "short_side": short_side,
                "finding": result.finding,
                "reason": result.reason,
                "advice": result.advice,
                "outputs": {key: values.tolist() for key, values in outputs},
            }
        )
    return files | {"tests/expected.json": _json(cases)}


def _json(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, indent=1).encode()
