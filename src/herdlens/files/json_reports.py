"""The versioned JSON files of audits, evaluations, explanations and exports."""

import dataclasses
import json
from pathlib import Path
from typing import Any

from herdlens.errors import OutputError
from herdlens.files.outputs import check_replaceable, check_report, write_output
from herdlens.files.tables import utf8_writer

FORMAT_VERSION = 1


def check_outputs(kind: str, output: Path | None, report: Path | None) -> None:
    """Refuse, before any work, a JSON file or a report that must not be written."""
    if output is not None:
        if output.suffix.lower() != ".json":
            raise OutputError(f"{output} will hold JSON: end its name in .json")
        check_replaceable(output, kind)
    if report is not None:
        check_report(report)


def write_json(path: Path, kind: str, content: Any) -> None:
    """Write a dataclass as JSON, after the keys `kind` and `format_version`."""
    record = {"kind": f"herdlens {kind}", "format_version": FORMAT_VERSION, **_fields(content)}
    with write_output(path, kind) as file:
        text = utf8_writer(file)
        json.dump(record, text, indent=1, ensure_ascii=False, allow_nan=False, default=_fields)
        text.write("\n")


def _fields(content: Any) -> dict[str, Any]:
    return {field.name: getattr(content, field.name) for field in dataclasses.fields(content)}
