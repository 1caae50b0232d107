import csv
import itertools
import shutil

import numpy as np
import pytest
from pictures import encoded, picture, save
from PIL import Image, ImageEnhance, ImageOps
from scipy.fft import dctn

from herdlens.dataset.collection import read_collection
from herdlens.dataset.duplicates import feature_matching, search
from herdlens.dataset.duplicates.cache import group_photos_cached
from herdlens.dataset.duplicates.feature_matching import Features, same_photo
from herdlens.dataset.duplicates.groups import group_photos
from herdlens.files.progress import no_progress
from herdlens.screening.perceptual_hash import HashIndex, pack, perceptual_hash

CHANGES = {
    "resized": lambda image: image.resize((150, 150)),
    "cropped": lambda image: image.crop((60, 40, 270, 200)),
    "mirrored": ImageOps.mirror,
    "turned": lambda image: image.rotate(90, expand=True),
    "tilted": lambda image: image.rotate(25, Image.Resampling.BILINEAR),
    "recoloured": lambda image: ImageEnhance.Brightness(image.convert("L")).enhance(0.6),
    "all": lambda image: ImageOps.mirror(image).crop((30, 20, 300, 220)).rotate(180).convert("L"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_altered_copies_match_and_other_photos_do_not(change):
    altered = Features.of(CHANGES[change](picture(1)))
    assert same_photo(Features.of(picture(1)), altered)
    assert same_photo(altered, Features.of(picture(1)))
    assert not same_photo(Features.of(picture(2)), altered)


def test_a_shared_logo_or_blankness_is_not_a_copy():
    first, second = picture(1), picture(2)
    for photo in (first, second):
        photo.paste(picture(3).crop((0, 0, 140, 110)), (170, 120))
    assert not same_photo(Features.of(first), Features.of(second))
    blanks = (Features.of(Image.new("L", size, 9)) for size in ((1, 1), (900, 2)))
    assert not same_photo(*blanks)


def test_a_crowd_of_plain_copies_does_not_hide_a_crop(tmp_path, built_in):
    for name, image in (("whole", picture(1)), ("crop", CHANGES["cropped"](picture(1)))):
        for quality in range(80, 93):
            (tmp_path / f"{name}{quality}.jpg").write_bytes(encoded(image, quality=quality))
    shutil.copy(save(tmp_path / "x.jpg", picture(2)), tmp_path / "y.jpg")
    grouped = group_photos(read_collection(tmp_path, lenient=True).photos, built_in.model)
    assert grouped.copies == [list(range(26)), [26, 27]]


def test_copies_are_found_however_low_the_embedding_ranks_them(tmp_path, toy):
    # The toy's embedding is a grid of colours, so it ranks a turned crop no higher than any of the
    # others, as a real one does in a large crowd of look-alikes.
    for seed in range(60):
        save(tmp_path / f"{seed:02}.jpg", picture(seed))
    for seed in range(10):
        copy = CHANGES["cropped"](picture(seed)).rotate(90, expand=True)
        save(tmp_path / f"copy{seed}.jpg", ImageOps.mirror(copy) if seed % 2 else copy)
    grouped = group_photos(read_collection(tmp_path, lenient=True).photos, toy.model)
    assert grouped.copies == [[seed, 60 + seed] for seed in range(10)]


def test_pictures_with_no_features_are_searched(tmp_path, toy):
    for level in (0, 90, 255):
        save(tmp_path / f"{level}.png", Image.new("L", (40, 30), level))
    assert not group_photos(read_collection(tmp_path, lenient=True).photos, toy.model).copies


def test_the_cache_does_not_serve_an_earlier_search(tmp_path, monkeypatch):
    save(tmp_path / "a.jpg", picture(1))
    save(tmp_path / "b.jpg", CHANGES["mirrored"](picture(1)))
    photos = read_collection(tmp_path, lenient=True).photos
    with monkeypatch.context() as earlier:
        earlier.setattr(search, "VERSION", search.VERSION - 1)
        earlier.setattr(feature_matching, "same_photo", lambda *_: False)
        assert group_photos_cached(photos, no_progress).copies == []
    assert group_photos_cached(photos, no_progress).copies == [[0, 1]]


def test_hashes_recognise_resized_turned_and_recoloured_photos():
    seen = HashIndex(pack(perceptual_hash(picture(seed)) for seed in range(50)))
    for change in ("resized", "mirrored", "turned", "recoloured"):
        assert perceptual_hash(CHANGES[change](picture(7))) in seen
    assert not any(perceptual_hash(picture(seed)) in seen for seed in range(50, 100))
    assert perceptual_hash(picture()) not in HashIndex("")


def test_hashes_have_the_bits_that_stored_model_files_were_given():
    for image in (*map(picture, range(20)), Image.new("L", (99, 99), 77)):
        grey = np.asarray(image.convert("L").resize((64, 64), Image.Resampling.BILINEAR), float)
        assert perceptual_hash(image) == np.packbits(dctn(grey)[:16, :16] > 0).tobytes()


def test_a_published_collection(shared, built_in):
    photos = read_collection(shared / "messy-photos").photos
    with (shared / "messy-photos-groups.csv").open() as file:
        group = {row["path"]: row["group"] for row in csv.DictReader(file)}
    pairs = itertools.combinations(range(len(photos)), 2)
    true = {(a, b) for a, b in pairs if group[photos[a].name] == group[photos[b].name]}
    found = {
        p for g in group_photos(photos, built_in.model).copies for p in itertools.combinations(g, 2)
    }
    assert len(true & found) >= 0.9 * len(true)
    assert len(true & found) >= 0.95 * len(found)
