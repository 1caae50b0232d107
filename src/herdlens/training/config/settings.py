"""A user's settings, from a TOML file or flags, laid over a named recipe."""

import dataclasses
import difflib
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, get_args, get_type_hints

import pydantic

from herdlens.errors import TrainingError
from herdlens.files.text import read_text
from herdlens.training.config.recipes import ADAPT, DINOV2, recipe_named
from herdlens.training.config.schema import (
    AffineAugmentation,
    EnsembleRecipe,
    FieldAugmentation,
    Recipe,
)

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

MAX_BYTES = 1_000_000

#: Where some settings came from, and the settings.
Layer: TypeAlias = tuple[str, Mapping[str, Any]]
Table = TypeVar("Table", bound="DataclassInstance")


def from_file(path: Path) -> Layer:
    """The settings in a TOML file."""
    try:
        return str(path), tomllib.loads(read_text(path, MAX_BYTES, TrainingError))
    except (ValueError, RecursionError) as error:
        raise TrainingError(f"{path} is not TOML, with lines like epochs = 10: {error}") from error


def from_flags(texts: Sequence[str]) -> Layer:
    """Each `--set KEY=VALUE`. A value that is not TOML is text, so that names need no quotes."""
    values: dict[str, Any] = {}
    for text in texts:
        key, equals, raw = (part.strip() for part in text.partition("="))
        if not equals:
            raise TrainingError(f"--set {text!r} must be KEY=VALUE, as in batch_size=16")
        try:
            value = tomllib.loads(f"value = {raw}")["value"]
        except (ValueError, RecursionError):
            value = raw
        table, dot, inner = key.partition(".")
        others = values[table] if isinstance(values.get(table), dict) else {}
        values[table] = others | {inner: value} if dot else value
    return "--set", values


def resolve(layers: Sequence[Layer]) -> Recipe | EnsembleRecipe:
    """The recipe that the key `recipe` names, under each layer in turn."""
    given = {key: value for _, values in layers for key, value in values.items()}
    if "recipe" in given:
        recipe = recipe_named(str(given["recipe"]))
    elif given.get("backbone", ADAPT.backbone) != ADAPT.backbone:
        recipe = dataclasses.replace(DINOV2, name="custom")
    else:
        recipe = ADAPT
    for source, values in layers:
        try:
            recipe = changed(recipe, {key: values[key] for key in values if key != "recipe"})
        except TrainingError as error:
            raise TrainingError(f"{source}: {error}") from error
    return recipe


def changed(recipe: Recipe | EnsembleRecipe, values: Mapping[str, Any]) -> Recipe | EnsembleRecipe:
    """A recipe with other values. An ensemble's go to each member, but for its name."""
    if isinstance(recipe, Recipe):
        return overlay(recipe, values)
    shared = {key: values[key] for key in values if key != "name"}
    return dataclasses.replace(
        recipe,
        name=overlay(recipe.first, {"name": values.get("name", recipe.name)}).name,
        members=tuple(overlay(member, shared) for member in recipe.members),
    )


def from_record(record: Mapping[str, Any]) -> Recipe | EnsembleRecipe:
    """A recipe as `dataclasses.asdict` gave it."""
    if "members" in record:
        members = tuple(overlay(DINOV2, member) for member in record["members"])
        return EnsembleRecipe(**{**record, "members": members})
    return overlay(DINOV2, record)


def overlay(base: Table, values: Mapping[str, Any], prefix: str = "") -> Table:
    """A copy of a dataclass with these values, each checked for its name and its type."""
    hints, changes = get_type_hints(type(base)), {}
    for key, value in values.items():
        if key not in hints:
            close = difflib.get_close_matches(key.lower(), hints, 3)
            close = close or [name for name in hints if key.lower() in name]
            hint = f"Did you mean {' or '.join(close)}?" if close else f"Try {', '.join(hints)}."
            raise TrainingError(f"there is no setting {prefix + key!r}. {hint}")
        current = getattr(base, key)
        if dataclasses.is_dataclass(current):
            changes[key] = _inner(current, value, key)
        else:
            changes[key] = _typed(value, hints[key], prefix + key)
    return dataclasses.replace(base, **changes)


def _inner(current: Any, values: Any, key: str) -> Any:
    if not isinstance(values, Mapping):
        example = dataclasses.fields(current)[-1].name
        raise TrainingError(f"{key} is a table: set its parts, as in {key}.{example}")
    if key == "augmentation" and values.get("kind", current.kind) != current.kind:
        if values["kind"] not in (FieldAugmentation.kind, AffineAugmentation.kind):
            raise TrainingError(f"{key}.kind must be farm or affine, not {values['kind']!r}")
        current = (
            FieldAugmentation()
            if values["kind"] == FieldAugmentation.kind
            else AffineAugmentation()
        )
    return overlay(current, values, f"{key}.")


def _typed(value: Any, hint: Any, key: str) -> Any:
    try:
        return pydantic.TypeAdapter(hint).validate_python(value, strict=True)
    except pydantic.ValidationError as error:
        wanted = [e["msg"].removeprefix("Input should be ") for e in error.errors()]
        wanted = ["true or false"] if hint is bool else wanted[: len(get_args(hint)) or 1]
        raise TrainingError(f"{key} must be {' or '.join(wanted)}, not {value!r}") from None
