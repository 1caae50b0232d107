"""Photos that are not independent of each other: copies, and those of one animal or farm."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from scipy.cluster.hierarchy import DisjointSet

from herdlens.dataset.collection import Photo
from herdlens.dataset.duplicates.search import find_duplicates
from herdlens.dataset.readers.columns import GROUPING, identity
from herdlens.dataset.scan import Fingerprint, PhotoScan, scan_photos
from herdlens.errors import PhotoError
from herdlens.files.plural import counted
from herdlens.files.progress import OnProgress, no_progress
from herdlens.screening.model import Model

ScanT = TypeVar("ScanT", bound=Fingerprint, covariant=True)


@dataclass(frozen=True)
class GroupedPhotos(Generic[ScanT]):
    """A collection's photos, each with its scan and its group."""

    photos: Sequence[Photo]
    scans: Sequence[ScanT | PhotoError]
    #: Lists of indices into `photos`, one for each set of copies.
    copies: list[list[int]]
    #: For each photo, the index of the first one that it is related to.
    groups: list[int]

    def readable(self) -> dict[int, ScanT]:
        """The scans of the photos that could be read, by index."""
        return {i: item for i, item in enumerate(self.scans) if not isinstance(item, PhotoError)}

    def how_grouped(self) -> str:
        """What counts as related, so that a user notices an id column that was not understood."""
        used = [c for c in GROUPING if any(identity(p.metadata.get(c, "")) for p in self.photos)]
        ids = f"those with the same {' or '.join(used)}" if used else "no animal or farm ids"
        return f"Related photos: {counted(len(self.copies), 'set')} of copies, and {ids}."

    def left_out(self) -> list[str]:
        """A line for each photo that could not be read."""
        pairs = zip(self.photos, self.scans, strict=True)
        return [f"Left out {p.path}: {item}" for p, item in pairs if isinstance(item, PhotoError)]


def group_photos(
    photos: Sequence[Photo], model: Model, on_progress: OnProgress = no_progress
) -> GroupedPhotos[PhotoScan]:
    """Read every photo once, and find which belong together."""
    paths = [photo.path for photo in photos]
    scans = scan_photos(paths, model, on_progress)
    copies = find_duplicates(paths, scans, on_progress)
    return GroupedPhotos(photos, scans, copies, related(photos, copies))


def related(photos: Sequence[Photo], copies: Iterable[Sequence[int]]) -> list[int]:
    """For each photo, the first index among those linked to it by copies or shared ids."""
    groups = DisjointSet(range(len(photos)))
    for first, *rest in copies:
        for index in rest:
            groups.merge(first, index)
    by_id: dict[tuple[str, str], int] = {}
    for index, photo in enumerate(photos):
        for column in GROUPING:
            if value := identity(photo.metadata.get(column, "")):
                groups.merge(index, by_id.setdefault((column, value), index))
    firsts: dict[int, int] = {}
    return [firsts.setdefault(groups[index], index) for index in range(len(photos))]


def ids_across_splits(photos: Sequence[Photo]) -> dict[str, list[str]]:
    """The animal, farm and group ids that stand in more than one split, by column."""
    found = {}
    for column in GROUPING:
        splits = defaultdict(set)
        for photo in photos:
            if photo.split and (value := identity(photo.metadata.get(column, ""))):
                splits[value].add(photo.split)
        if shared := sorted(value for value in splits if len(splits[value]) > 1):
            found[column] = shared
    return found
