"""Loading ONNX Runtime, which on Windows needs a system library that pip cannot install."""

import importlib
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

from herdlens.errors import HerdlensError


def load_onnxruntime() -> ModuleType:
    """The module, or a `HerdlensError` that says what to install."""
    with explain_missing_dll():
        return importlib.import_module("onnxruntime")


def warn_if_unusable() -> None:
    """Say early what is missing. Raising would end even `herdlens --help` in a traceback."""
    try:
        load_onnxruntime()
    except HerdlensError as error:
        warnings.warn(str(error), RuntimeWarning, stacklevel=2)


@contextmanager
def explain_missing_dll() -> Iterator[None]:
    """Turn Windows's refusal to load a compiled module into advice."""
    try:
        yield
    except ImportError as error:
        if not str(error).startswith("DLL load failed"):  # Python's own words, in any language.
            raise
        raise HerdlensError(
            "herdlens needs the current Microsoft Visual C++ Redistributable. Install it from "
            f"https://learn.microsoft.com/cpp/windows/latest-supported-vc-redist ({error})"
        ) from error
