"""Reading a run's photos again, after its split was made."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from PIL import Image

from herdlens.dataset.collection import Photo
from herdlens.errors import PhotoError, TrainingError
from herdlens.screening.decoding.decode import Decoded, decode, thumbnail

Item = TypeVar("Item")


def load_square(photo: Photo, size: int) -> Decoded:
    """The photo as a model takes it."""
    with _still_readable(photo):
        return decode(photo.path, size)


def load_picture(photo: Photo, long_side: int) -> Image.Image:
    """The photo in its own shape, to crop from."""
    with _still_readable(photo):
        return thumbnail(photo.path, long_side)


def evenly_spaced(items: Sequence[Item], count: int) -> list[Item]:
    """At most `count` items, evenly spaced."""
    count = min(count, len(items))
    return [items[number * len(items) // count] for number in range(count)]


@contextmanager
def _still_readable(photo: Photo) -> Iterator[None]:
    try:
        yield
    except PhotoError as error:
        raise TrainingError(f"{photo.path} can no longer be read: {error}") from error
