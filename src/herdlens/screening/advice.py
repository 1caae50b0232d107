"""What to tell the user. The words are in data files, which the phone app shares."""

import functools
import json
from collections.abc import Mapping
from typing import Any

from herdlens.screening.findings import DATA_FOLDER, DISEASES, Finding


@functools.cache
def _catalogue(language: str) -> Any:
    return json.loads((DATA_FOLDER / f"advice.{language}.json").read_bytes())


def title(finding: Finding, language: str = "en") -> str:
    """A finding in a few plain words."""
    return str(_catalogue(language)["titles"][finding])


def advise(
    finding: Finding,
    body_part: str | None,
    reason: str | None,
    probabilities: Mapping[str, float | None],
    language: str = "en",
) -> str:
    """What to do now. It names only the diseases that have a probability."""
    words = _catalogue(language)
    covered = [words["diseases"][d] for d in DISEASES if probabilities.get(d) is not None]
    return " ".join(words["advice"][finding]).format(
        diseases=words["disease_separator"].join(covered) or words["diseases"]["none"],
        part=words["parts"].get(body_part or "unknown", body_part),
        remedy=words["remedies"].get(reason, ""),
    )


def percent(probability: float) -> str:
    """A probability for people to read, never rounded to a certainty."""
    return "<1%" if probability < 0.01 else ">99%" if probability > 0.99 else f"{probability:.0%}"
