"""What audits and evaluations share when they write: JSON files, and metadata fit to show."""

import codecs
import dataclasses
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from herdlens.errors import OutputError
from herdlens.screening.files import check_replaceable, check_report, head, replacing

FORMAT_VERSION = 1
_SHOWN = ("source", "breed", "age", "vet_confirmed", "annotation_class", "lesion_morphology")


def check_outputs(kind: str, output: Path | None, report: Path | None) -> None:
    """Refuse, before any work, a JSON file or a report that must not be written."""
    if output is not None:
        if output.suffix.lower() != ".json":
            raise OutputError(f"{output} will hold JSON: end its name in .json")
        check_replaceable(output, lambda path: f'"herdlens {kind}"'.encode() in head(path)[:40])
    if report is not None:
        check_report(report)


def write_json(path: Path, kind: str, content: Any) -> None:
    """Write a dataclass under a line that says what it is."""
    record = {"kind": f"herdlens {kind}", "format_version": FORMAT_VERSION, **_fields(content)}
    with replacing(path) as file:
        text = codecs.getwriter("utf-8")(file, "backslashreplace")
        json.dump(record, text, indent=1, ensure_ascii=False, allow_nan=False, default=_fields)
        text.write("\n")


def caption(metadata: Mapping[str, str]) -> str:
    """Metadata for a page that gets passed around: nothing that places a farm or names a vet."""
    return " · ".join(
        f"{name.replace('_', ' ')}: {metadata[name]}" for name in _SHOWN if name in metadata
    )


def _fields(content: Any) -> dict[str, Any]:
    return {field.name: getattr(content, field.name) for field in dataclasses.fields(content)}
