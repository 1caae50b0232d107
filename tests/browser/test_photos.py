"""Awkward files, and agreement with Python."""

import io

import numpy as np
import pillow_heif
import pytest
from pictures import encoded, picture
from PIL import Image, ImageCms
from playwright.sync_api import expect
from steps import exported, photo, says

from herdlens.screening.decoding.decode import thumbnail


def last_photo(phone):
    return max(phone.stored("checks"), key=lambda check: check["checked_at"])["photos"][0]


def assert_agrees(phone, screener, source, tolerance):
    wanted = screener.screen(source)
    assert phone.check(source) == wanted.finding
    got = last_photo(phone)
    assert got["probabilities"] == pytest.approx(wanted.probabilities, abs=tolerance)
    levels = np.array(got["evidence"]["levels"]) / 255
    assert np.abs(levels - wanted.prediction.evidence.ravel()).max() < 0.02 + 3 * tolerance


@pytest.mark.parametrize("as_safari", [False, True])
def test_every_exif_rotation(phone, toy, as_safari):
    if as_safari:
        phone.decode_as_safari()
    image = picture(2, "lsd-skin", (1003, 701))
    image.paste(picture(2, size=(400, 250)))  # One corner differs, so each turn shows.
    shots = []
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        shots.append(encoded(image, exif=exif))
        assert_agrees(phone, toy, shots[-1], 0.005)

    phone.go("history")
    index, files = exported(phone, "Export the history")
    for shot, check in zip(shots, reversed(index["checks"]), strict=True):
        kept = Image.open(io.BytesIO(files[f"photos/{check['photos'][0]['id']}.jpg"]))
        assert np.abs(np.asarray(kept, float) - thumbnail(shot, 1003)).mean() < 5


def test_48_megapixels_give_a_result_and_a_small_copy(phone, toy, tmp_path):
    grain = np.random.default_rng(0).integers(0, 60, (1500, 2000, 1), np.uint8)
    small = np.asarray(picture(3, "lsd-skin", (2000, 1500))) // 4 * 3 + grain
    path = tmp_path / "48.jpg"
    Image.fromarray(small).resize((8000, 6000), Image.Resampling.NEAREST).save(path)
    assert_agrees(phone, toy, path, 0.005)
    phone.decode_as_safari()
    assert_agrees(phone, toy, path, 0.005)
    assert all(100_000 < size <= 320_000 for size in phone.stored("photos"))


def test_a_whole_progressive_jpeg_is_screened(phone, toy):
    assert_agrees(phone, toy, encoded(picture(4, "lsd-skin"), progressive=True), 0.005)


def test_signs_above_a_grey_end_are_still_shown(phone, toy):
    image = picture(4, "lsd-skin")
    image.paste((128, 128, 128), (0, 192, 320, 240))
    assert phone.check(encoded(image)) == toy.screen(encoded(image)).finding == "lsd"


def test_bad_files_get_a_plain_message_and_no_result(phone):
    whole, heic = photo(size=(1000, 800)), io.BytesIO()
    pillow_heif.from_pillow(picture()).save(heic)
    progressive = encoded(picture(), progressive=True)
    png = encoded(picture(), "PNG")
    huge = png[:16] + (30_000).to_bytes(4) * 2 + png[24:]
    for file, message in (
        (b"", "not a photo"),
        (heic.getvalue(), "cannot open this HEIC"),
        (b"%PDF-1.7 a vaccination card", "not a photo"),
        (whole[: len(whole) // 2], "damaged"),
        (b"<svg xmlns='http://www.w3.org/2000/svg' width='300' height='300'/>", "not a photo"),
        (whole[: len(whole) // 2].ljust(len(whole), b"\0"), "damaged"),
        (whole[: len(whole) // 3] + b"\xff\xd9", "damaged"),
        (b"", "not a photo"),
        (progressive[: len(progressive) // 3] + b"\xff\xd9", "damaged"),
        (huge, "over 64 MP"),
        (png[: len(png) // 2], "damaged"),
    ):
        phone.choose(file)
        expect(phone.page.get_by_role("alert")).to_contain_text(message)
    assert phone.stored("checks") == []
    assert phone.check(whole + b"a motion photo's video") == "no-signs"


def test_a_camera_that_gives_nothing_is_explained(phone):
    phone.page.locator("input[capture]").dispatch_event("cancel")
    says(phone, "If the camera did not open, allow it")


def test_the_built_in_model_agrees_on_drawn_pictures(new_phone, site, app_with, built_in):
    site.folder = app_with(None)
    new_phone.open(site.url)
    new_phone.wait_for_full_model()
    # Stripes finer than the model's pixels turn into false patterns in a careless resize.
    stripes = (np.arange(4000) // 3 % 2 * 100).astype(np.uint8)[None, :, None]
    fine = Image.fromarray(np.asarray(picture(4, size=(4000, 3000))) // 2 + stripes)
    see_through = picture(5).convert("RGBA")
    see_through.paste((0, 0, 0, 0), (0, 0, 100, 240))
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    for file in (
        encoded(fine),
        encoded(fine.crop((0, 0, 1201, 899)), "PNG"),
        encoded(see_through, "PNG"),
        encoded(picture(6, size=(100, 150)).convert("L")),
        encoded(picture(7, size=(1500, 1400)), progressive=True, icc_profile=profile),
        encoded(picture(8), "WEBP", lossless=True),
    ):
        assert_agrees(new_phone, built_in, file, 0.002)
    new_phone.decode_as_safari()
    assert_agrees(new_phone, built_in, encoded(fine), 0.02)


def test_the_built_in_model_agrees_on_real_photos(shared, new_phone, site, app_with, built_in):
    site.folder = app_with(None)
    new_phone.open(site.url)
    new_phone.wait_for_full_model()
    for folder in sorted((shared / "cattle-photos" / "val").iterdir()):
        assert_agrees(new_phone, built_in, min(folder.iterdir()), 0.002)
    for path in sorted((shared / "photo-formats").glob("*.jpg")):
        assert_agrees(new_phone, built_in, path, 0.02)
