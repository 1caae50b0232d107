"""Self-contained HTML pages. Everything put into a template is escaped."""

import base64
import io
from pathlib import Path
from typing import Any

import jinja2
from PIL import Image

from herdlens.files.outputs import MARK, write_output


def write_page(path: Path, package: str, template: str, **values: Any) -> None:
    """Fill a template from the `templates` folder of `package`. It may extend `page.html`."""
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(
            [jinja2.PackageLoader(package), jinja2.PackageLoader("herdlens.files")]
        ),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    with write_output(path) as file:
        for text in environment.get_template(template).generate(mark=MARK, **values):
            file.write(text.encode("utf-8", "backslashreplace"))


def data_url(picture: Image.Image) -> str:
    """A picture as a data URL, with no metadata."""
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=78, comment=b"")
    return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()
