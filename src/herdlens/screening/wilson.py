"""Wilson's interval, for installs without SciPy and for counts that are not whole."""

import math

_Z = 1.959964


def wilson(share: float, tries: float) -> tuple[float, float]:
    """The 95% interval of a share."""
    pull = _Z**2 / tries
    centre = (share + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return max(0.0, centre - reach), min(1.0, centre + reach)
