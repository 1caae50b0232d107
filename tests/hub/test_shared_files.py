"""The data files that Python and the phone app both depend on."""

import hashlib
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from herdlens.screening.decoding.decode import stretch
from herdlens.screening.findings import Finding

ROOT = Path(__file__).parents[2]
DATA, PHONE = ROOT / "src" / "herdlens" / "screening" / "data", ROOT / "web" / "app" / "src"


def read(path):
    return json.loads(path.read_bytes())


def shape(words):
    """A catalogue with each text replaced by its placeholders."""
    if isinstance(words, str):
        assert words.strip()
        return sorted(re.findall(r"\{\w*\}", words))
    if isinstance(words, list):
        return [shape(line) for line in words]
    return {key: shape(value) for key, value in words.items()}


@pytest.mark.parametrize("language", ["hi", "ur", "sw", "pt", "fr"])
def test_a_translation_is_complete_and_marked_as_machine_made(language):
    advice = read(DATA / f"advice.{language}.json")
    assert advice.pop("note").startswith("Machine-made")
    assert shape(advice) == shape(read(DATA / "advice.en.json"))
    locales = PHONE / "locales"
    assert shape(read(locales / f"{language}.json")) == shape(read(locales / "en.json"))


def test_the_animal_checks_rules_cover_every_finding_and_have_words():
    rules, words = read(DATA / "animal-check.json"), read(DATA / "advice.en.json")
    assert set(rules["outcome_of_finding"]) == set(Finding) - {Finding.ERROR}
    outcomes = {*rules["outcome_of_finding"].values(), *rules["outcome_of_answer"].values()}
    assert outcomes == set(rules["most_serious_first"])
    assert outcomes <= words["titles"].keys() & (words["advice"] | words["animal_advice"]).keys()


def test_the_phones_api_types_match_the_hubs_schema():
    command = [sys.executable, ROOT / "scripts" / "generate-api-types", "--check"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("case", read(PHONE / "screening" / "resize-cases.json")["cases"])
def test_python_resizes_the_shared_cases_as_recorded(case):
    index = np.arange(case["width"] * case["height"] * 3, dtype=np.uint64)
    pixels = (index * index // 7 % 251).astype(np.uint8).reshape(case["height"], case["width"], 3)
    resized = stretch(Image.fromarray(pixels), case["size"]).tobytes()
    assert hashlib.sha256(resized).hexdigest()[:16] == case["sha256"]
