"""An audit as one HTML page with thumbnails."""

from pathlib import Path

from herdlens.dataset.audit import MIN_PSNR, Audit
from herdlens.dataset.captions import caption
from herdlens.dataset.collection import Collection
from herdlens.errors import PhotoError
from herdlens.files.html import data_url, write_page
from herdlens.files.parallel import map_in_order
from herdlens.screening.decoding.decode import thumbnail

_MAX_SETS, _MAX_PER_SET, _MAX_PHOTOS = 40, 8, 60  # The most that a section shows.
_THUMBNAIL = 160


def write_audit_page(path: Path, audit: Audit, collection: Collection) -> None:
    """Write the page. Each section says how much it left out."""
    serious = {tuple(group) for group in (*audit.across_splits, *audit.conflicting_labels)}
    sets = {
        "Copies with conflicting labels": audit.conflicting_labels,
        "Copies across splits": audit.across_splits,
        "Other copies": [group for group in audit.groups if tuple(group) not in serious],
    }
    issues = {
        "Probably mislabelled": audit.probably_mislabelled,
        "Probably not cattle": audit.probably_not_cattle,
        "Blur, exposure and size": audit.poor_quality,
        f"PSNR of {MIN_PSNR} dB or less": audit.low_psnr,
    }
    photos = {photo.name: photo for photo in collection.photos}

    def representatives(group: list[str]) -> list[str]:
        """One of each split and class first, so that a shortened set still shows its fault."""
        firsts = {(photos[name].split, photos[name].label): name for name in reversed(group)}
        return sorted(group, key=lambda name: name not in firsts.values())[:_MAX_PER_SET]

    shown = {
        name
        for found in sets.values()
        for group in found[:_MAX_SETS]
        for name in representatives(group)
    }
    shown |= {issue.path for found in issues.values() for issue in found[:_MAX_PHOTOS]}

    def picture(name: str) -> tuple[str, str | None]:
        try:
            return name, data_url(thumbnail(photos[name].path, _THUMBNAIL))
        except PhotoError:  # Moved or changed since the audit.
            return name, None

    write_page(
        path,
        "herdlens.dataset",
        "audit.html",
        audit=audit,
        sets=sets,
        issues=issues,
        photos=photos,
        pictures=dict(map_in_order(picture, shown)),
        representatives=representatives,
        caption=caption,
        max_sets=_MAX_SETS,
        max_photos=_MAX_PHOTOS,
    )
