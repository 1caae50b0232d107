"""An audit as one HTML page with thumbnails."""

from pathlib import Path

from herdlens.dataset.audit import MIN_PSNR, Audit
from herdlens.dataset.captions import caption
from herdlens.dataset.collection import Collection
from herdlens.errors import PhotoError
from herdlens.files.html import inline, write_page
from herdlens.files.parallel import map_in_order
from herdlens.screening.decoding.decode import thumbnail

_SETS, _PER_SET, _PHOTOS = 40, 8, 60  # The most that a section shows.
_THUMBNAIL = 160


def write_audit_page(path: Path, audit: Audit, collection: Collection) -> None:
    """Write the page. Each section says how much it left out."""
    serious = {tuple(group) for group in (*audit.across_splits, *audit.conflicting_labels)}
    sets = {
        "Copies with conflicting labels": audit.conflicting_labels,
        "Copies across splits": audit.across_splits,
        "Other copies": [group for group in audit.groups if tuple(group) not in serious],
    }
    remarks = {
        "Probably mislabelled": audit.probably_mislabelled,
        "Probably not cattle": audit.probably_not_cattle,
        "Blur, exposure and size": audit.poor_quality,
        f"PSNR of {MIN_PSNR} dB or less": audit.low_psnr,
    }
    photos = {photo.name: photo for photo in collection.photos}

    def varied(group: list[str]) -> list[str]:
        """One of each split and class first, so that a shortened set still shows its fault."""
        firsts = {(photos[name].split, photos[name].label): name for name in reversed(group)}
        return sorted(group, key=lambda name: name not in firsts.values())[:_PER_SET]

    shown = {name for found in sets.values() for group in found[:_SETS] for name in varied(group)}
    shown |= {remark.path for found in remarks.values() for remark in found[:_PHOTOS]}

    def picture(name: str) -> tuple[str, str | None]:
        try:
            return name, inline(thumbnail(photos[name].path, _THUMBNAIL))
        except PhotoError:  # Moved or changed since the audit.
            return name, None

    write_page(
        path,
        "herdlens.dataset",
        "audit.html",
        audit=audit,
        sets=sets,
        remarks=remarks,
        photos=photos,
        pictures=dict(map_in_order(picture, shown)),
        varied=varied,
        caption=caption,
        most_sets=_SETS,
        most_photos=_PHOTOS,
    )
