"""From the names that people give their folders to classes and findings."""

import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from herdlens.errors import CollectionError
from herdlens.screening.class_names import (
    IGNORE,
    LABELS_FILE,
    built_in_label,
    class_name,
    normalised,
)
from herdlens.screening.findings import DISEASES, Finding
from herdlens.screening.metadata import Label

#: The class of a photo that has none. Only an audit meets it.
UNLABELLED = Label("unlabelled", Finding.UNSURE)
_MAX_TEXT = 2000
_CHOICES = (
    f"{', '.join(DISEASES)} or healthy (each alone or with -skin, -mouth or -foot), not-cattle, "
    f"other-condition (which keeps NAME as a new class) or {IGNORE}"
)


class Names:
    """The built-in table of names, under a collection's own and then the caller's."""

    def __init__(self, folders: Iterable[Path], overrides: Mapping[str, str]) -> None:
        self._unmatched = {normalised(name): name for name in overrides}
        files = [folder / LABELS_FILE for folder in folders]
        tables = [*((f"{file}: ", _read_table(file)) for file in files), ("", overrides)]
        self._own: dict[str, Label | None] = {}
        for where, name, value in ((w, *entry) for w, table in tables for entry in table.items()):
            meaning, texts = _parse_entry(where, name, value)
            label = built_in_label(meaning)
            if label is None and normalised(meaning) != IGNORE:
                raise CollectionError(f"{where}cannot map {name!r} to {meaning!r}: use {_CHOICES}")
            if label and label.finding == Finding.OTHER_CONDITION and not built_in_label(name):
                label = Label(class_name(name) or label.name, label.finding, **texts)
            elif texts:
                raise CollectionError(
                    f"{where}{name!r} is not a new class, so it cannot have a title or advice"
                )
            self._own[normalised(name)] = label

    def label(self, name: str) -> Label | None:
        """The class that a name stands for, if it stands for one."""
        self._unmatched.pop(normalised(name), None)
        return self._own.get(normalised(name), built_in_label(name))

    def maps(self, name: str) -> bool:
        """Whether the user said what this name means."""
        return normalised(name) in self._own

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


def _read_table(path: Path) -> dict[str, Any]:
    if not path.is_file():
        return {}
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise CollectionError(
            f'cannot read {path} ({error}): it must be UTF-8, with lines like "Sick cows" = "lsd"'
        ) from error


def _parse_entry(where: str, name: str, value: Any) -> tuple[str, dict[str, str]]:
    """The class that an entry maps its name to, and any title and advice."""
    if not isinstance(value, dict):
        return str(value), {}
    if value.keys() - {"title", "advice"} != {"class"} or not all(
        isinstance(text, str) and len(text) <= _MAX_TEXT for text in value.values()
    ):
        raise CollectionError(
            f'{where}{name!r} must be like {{ class = "other-condition", title = "...", '
            f'advice = "..." }}, with at most {_MAX_TEXT:,} characters in each'
        )
    return value["class"], {key: text for key, text in value.items() if key != "class" and text}
