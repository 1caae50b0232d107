"""The part of a photo's metadata that a shared page may show."""

from collections.abc import Mapping

_SHOWN = ("source", "breed", "age", "vet_confirmed", "annotation_class", "lesion_morphology")


def caption(metadata: Mapping[str, str]) -> str:
    """Metadata for a page that gets passed around: nothing that places a farm or names a vet."""
    return " · ".join(
        f"{name.replace('_', ' ')}: {metadata[name]}" for name in _SHOWN if name in metadata
    )
