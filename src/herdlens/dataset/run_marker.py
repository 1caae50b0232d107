"""The marker of a training run's folder, which keeps its pictures out of a collection around it."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from herdlens.files.atomic import atomic_write
from herdlens.files.outputs import read_head

MARKER = ".herdlens-run"
#: Runs from before there were markers are known by the first bytes of their record.
_UNMARKED_RECORDS = {"run.json": b'{\n  "recipe": {', "gan.json": b'{\n  "settings": {'}
_UNMARKED_PICTURES = ("curves.png",)


def mark_run(folder: Path, pictures: Iterable[str] = ()) -> None:
    """Mark a run's folder. `pictures` names its plots, in case it is also a collection's top."""
    with atomic_write(folder / MARKER) as file:
        file.write("".join(f"{name}\n" for name in pictures).encode())


def without_runs(found: Sequence[Path], root: Path) -> list[Path]:
    """Leave out what training wrote inside a collection: plots, and a GAN's unreviewed work."""
    folders = {root} | {
        root / above
        for parent in {path.parent for path in found}
        for above in (parent / MARKER).relative_to(root).parents
    }
    runs = {folder: names for folder in folders if (names := _pictures_of(folder)) is not None}
    plots = {root / name for name in runs.pop(root, ())}
    if not (runs or plots):
        return list(found)
    return [path for path in found if path not in plots and runs.keys().isdisjoint(path.parents)]


def _pictures_of(folder: Path) -> Sequence[str] | None:
    """The names of a run's plots, or `None` if the folder holds no run."""
    if os.path.isfile(folder / MARKER):
        return read_head(folder / MARKER).decode(errors="replace").splitlines()
    if any(read_head(folder / name).startswith(start) for name, start in _UNMARKED_RECORDS.items()):
        return _UNMARKED_PICTURES
    return None
