"""Drawing a model's evidence over the photo that it came from."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

#: The long side of a heatmap, at most.
SIZE = 640

# Evidence, and its colour as red, green, blue and opacity. Weak evidence is not drawn, and strong
# evidence leaves the lesion visible. Blue to magenta stands out from coats, mud, grass and sores.
SCALE = np.array(
    [
        [0.00, 0, 110, 255, 0],
        [0.15, 0, 110, 255, 0],
        [0.45, 90, 60, 255, 90],
        [1.00, 255, 0, 200, 140],
    ]
)
_TABLES = [
    np.interp(np.linspace(0, 1, 256), SCALE[:, 0], band).round().astype(int).tolist()
    for band in SCALE.T[1:]
]


def draw(photo: Image.Image, evidence: NDArray[np.float32]) -> Image.Image:
    """A copy of an upright RGB photo, tinted on a fixed scale so that maps can be compared."""
    grid = Image.fromarray((evidence.clip(0, 1) * 255).astype(np.uint8))
    smooth = grid.resize(photo.size, Image.Resampling.BICUBIC)
    *colour, opacity = (smooth.point(table) for table in _TABLES)
    return Image.composite(Image.merge("RGB", colour), photo, opacity)
