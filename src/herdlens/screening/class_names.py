"""The built-in names of classes, and the labels file in which a collection adds its own."""

import functools
import itertools
import json
import re
import tomllib
import unicodedata
from collections.abc import Iterable

from herdlens.screening.findings import DATA_FOLDER, DISEASES, Finding
from herdlens.screening.metadata import Label

#: A collection's own table of names, in its top folder.
LABELS_FILE = "labels.toml"
IGNORE = "ignore"


def class_name(name: str) -> str:
    """What a class of the user's own is called in manifests and results: pink-eye for Pink Eye."""
    return "-".join(words(name))


def distinct_labels(labels: Iterable[Label]) -> list[Label]:
    """Each class once, by name. Of two collections' labels for it, one with advice is kept."""
    described_first = sorted(labels, key=lambda label: (not label.advice, not label.title))
    return sorted(dict.fromkeys(described_first), key=lambda label: label.name)


def table_for(labels: Iterable[Label]) -> str:
    """The text of a labels file for those of these classes that are not built in."""
    lines = []
    for label in distinct_labels(labels):
        if built_in_label(label.name) != label:
            given = {"class": Finding.OTHER_CONDITION, "title": label.title, "advice": label.advice}
            pairs = ", ".join(f"{key} = {_quoted(text)}" for key, text in given.items() if text)
            meaning = f"{{ {pairs} }}" if label.title or label.advice else '"other-condition"'
            lines.append(f"{_quoted(label.name)} = {meaning}\n")
    return "".join(lines)


def _quoted(text: str) -> str:
    """TOML's strings are JSON's, except that DEL must be escaped too."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


@functools.lru_cache(maxsize=4096)
def normalised(name: str) -> str:
    """A name without its case, spaces and punctuation."""
    return "".join(words(name))


def words(name: str) -> list[str]:
    """A name's words, in lower case."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    # Marks are kept, since Indic scripts write their vowels with them.
    return "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in folded).split()


@functools.lru_cache(maxsize=4096)
def built_in_label(name: str) -> Label | None:
    """The class that a name stands for with no labels file, if any."""
    table, filler = _table()
    bare = re.sub(r"^\d+", "", normalised(name))  # As in 0_normal.
    for word in ("", *filler):
        if not word and bare in table:
            return table[bare]
        for shorter in {bare.removeprefix(word), bare.removesuffix(word)} - {bare}:
            if len(bare) < 60 and (label := built_in_label(shorter)):
                return label
    return None


@functools.cache
def _table() -> tuple[dict[str, Label], list[str]]:
    source = tomllib.loads((DATA_FOLDER / "class_names.toml").read_text("utf-8"))
    table: dict[str, Label] = {}
    for condition, aliases in source["conditions"].items():
        finding = Finding.NO_SIGNS if condition == "healthy" else Finding(condition)
        whole = (
            Label("lsd-skin", finding, "skin") if condition == "lsd" else Label(condition, finding)
        )
        table |= dict.fromkeys(map(normalised, aliases), whole)
        if finding not in (*DISEASES, Finding.NO_SIGNS):
            continue
        for part, spellings in source["parts"].items():
            for alias, word in itertools.product(map(normalised, aliases), spellings):
                label = Label(f"{condition}-{part}", finding, part)
                table |= {alias + word: label, word + alias: label}
    return table, source["filler"]
