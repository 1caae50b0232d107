"""From the names that people give their folders to classes and findings."""

import functools
import itertools
import json
import re
import tomllib
import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path

from herdlens.errors import CollectionError
from herdlens.screening.findings import Finding
from herdlens.screening.metadata import Label

#: A collection's own table of names, in its top folder.
LABELS_FILE = "labels.toml"
IGNORE = "ignore"
#: The class of a photo that has none. Only an audit meets it.
UNLABELLED = Label("unlabelled", Finding.UNSURE)
_FINDINGS = {
    "lsd": Finding.LSD,
    "fmd": Finding.FMD,
    "healthy": Finding.NO_SIGNS,
    "other-condition": Finding.OTHER_CONDITION,
    "not-cattle": Finding.NOT_CATTLE,
}
_CHOICES = (
    "lsd, fmd or healthy (each alone or with -skin, -mouth or -foot), not-cattle, "
    f"other-condition (which keeps NAME as a new class) or {IGNORE}"
)


class Names:
    """The built-in table of names, under a collection's own and then the caller's."""

    def __init__(self, folders: Iterable[Path], overrides: Mapping[str, str]) -> None:
        self._unmatched = {squashed(name): name for name in overrides}
        files = [folder / LABELS_FILE for folder in folders]
        tables = [*((f"{file}: ", _read_table(file)) for file in files), ("", overrides)]
        self._own: dict[str, Label | None] = {}
        for where, name, meaning in ((w, *entry) for w, table in tables for entry in table.items()):
            label = _built_in(meaning)
            if label is None and squashed(meaning) != IGNORE:
                raise CollectionError(f"{where}cannot map {name!r} to {meaning!r}: use {_CHOICES}")
            if label and label.finding == Finding.OTHER_CONDITION and not _built_in(name):
                label = Label("-".join(words(name)) or label.name, label.finding)
            self._own[squashed(name)] = label

    def label(self, name: str) -> Label | None:
        """The class that a name stands for, if it stands for one."""
        self._unmatched.pop(squashed(name), None)
        return self._own.get(squashed(name), _built_in(name))

    def maps(self, name: str) -> bool:
        """Whether the user said what this name means."""
        return squashed(name) in self._own

    def unmatched(self) -> list[str]:
        """The caller's names that have not been looked up: typing slips, most likely."""
        return list(self._unmatched.values())

    def ignores(self, name: str) -> bool:
        """Whether the user asked to leave out photos with this name."""
        return self.maps(name) and self.label(name) is None


def how_to_map(names: Iterable[str]) -> str:
    """The message for names that no table knows."""
    unknown = sorted(names)
    listed = ", ".join(map(repr, unknown[:20])) + (", and more" if len(unknown) > 20 else "")
    return (
        f'unknown class names: {listed}. Map each with --label "NAME=CLASS", or with a line '
        f'"NAME" = "CLASS" in a {LABELS_FILE} at the top of the collection. CLASS is {_CHOICES}'
    )


def table_for(labels: Iterable[Label]) -> str:
    """The text of a labels file for those of these classes that are not built in."""
    own = sorted({label.name for label in labels if _built_in(label.name) != label})
    return "".join(f'{json.dumps(name, ensure_ascii=False)} = "other-condition"\n' for name in own)


@functools.lru_cache(maxsize=4096)
def squashed(name: str) -> str:
    """A name without its case, spaces and punctuation."""
    return "".join(words(name))


def words(name: str) -> list[str]:
    """A name's words, in lower case."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    # Marks are kept, since Indic scripts write their vowels with them.
    return "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in folded).split()


def _read_table(path: Path) -> dict[str, str]:
    if not path.is_file():
        return {}
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise CollectionError(
            f'cannot read {path} ({error}): it must be UTF-8, with lines like "Sick cows" = "lsd"'
        ) from error
    return {name: str(meaning) for name, meaning in table.items()}


@functools.lru_cache(maxsize=4096)
def _built_in(name: str) -> Label | None:
    table, filler = _table()
    bare = re.sub(r"^\d+", "", squashed(name))  # As in 0_normal.
    for word in ("", *filler):
        if not word and bare in table:
            return table[bare]
        for shorter in {bare.removeprefix(word), bare.removesuffix(word)} - {bare}:
            if len(bare) < 60 and (label := _built_in(shorter)):
                return label
    return None


@functools.cache
def _table() -> tuple[dict[str, Label], list[str]]:
    source = tomllib.loads((Path(__file__).parent / "data" / "names.toml").read_text("utf-8"))
    table: dict[str, Label] = {}
    for condition, aliases in source["conditions"].items():
        finding = _FINDINGS[condition]
        whole = (
            Label("lsd-skin", finding, "skin") if condition == "lsd" else Label(condition, finding)
        )
        table |= dict.fromkeys(map(squashed, aliases), whole)
        for part, words in (
            source["parts"].items() if condition in ("lsd", "fmd", "healthy") else ()
        ):
            for alias, word in itertools.product(map(squashed, aliases), words):
                label = Label(f"{condition}-{part}", finding, part)
                table |= {alias + word: label, word + alias: label}
    return table, source["filler"]
