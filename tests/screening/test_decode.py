import io
import struct
import subprocess
import sys
import zlib

import numpy as np
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pictures import encoded, picture
from PIL import Image, ImageCms, ImageFile

from herdlens.errors import PhotoError
from herdlens.screening.decoding.decode import decode

PLAIN = picture(1)
FORMATS = ["JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "HEIC"]
# How a camera stores the upright picture under each EXIF orientation.
STORED = {
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.swapaxes(0, 1),
    6: np.rot90,
    7: lambda a: np.rot90(a, 2).swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


def file_of(image, form, **options):
    if form != "HEIC":
        return encoded(image, form, **options)
    file = io.BytesIO()
    pillow_heif.from_pillow(image).save(file, quality=90, **options)
    return file.getvalue()


def gap(source, reference=PLAIN):
    return np.abs(decode(source, 224).pixels.astype(int) - decode(reference, 224).pixels).mean()


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("orientation", STORED)
def test_every_format_and_orientation_comes_out_upright(form, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    stored = Image.fromarray(STORED[orientation](np.asarray(PLAIN)))
    data = file_of(stored, form, exif=exif.tobytes()) if form != "BMP" else file_of(PLAIN, form)
    assert decode(data, 224).size == PLAIN.size
    assert gap(data) <= (0 if form in ("PNG", "TIFF", "BMP") else 2.5)


@pytest.mark.parametrize(
    ("mode", "form"),
    [("CMYK", "JPEG"), ("CMYK", "TIFF"), ("RGBA", "PNG"), ("RGBA", "WEBP"), ("YCbCr", "TIFF")],
)
def test_colour_modes(mode, form):
    assert gap(encoded(PLAIN.convert(mode), form)) < 2.5


def test_palette_grey_and_one_bit():
    for image in (PLAIN.quantize(), PLAIN.convert("L"), PLAIN.convert("LA"), PLAIN.convert("1")):
        assert gap(encoded(image, "PNG"), image.convert("RGB")) == 0


@pytest.mark.parametrize(("form", "order"), [("PNG", "<"), ("TIFF", "<"), ("TIFF", ">")])
def test_16_bit_grey_is_scaled_not_clipped(form, order):
    grey = PLAIN.convert("L")
    deep = Image.fromarray((np.asarray(grey).astype(int) * 257).astype(f"{order}u2"))
    file = io.BytesIO()
    deep.save(file, form)
    assert gap(file.getvalue(), grey) == 0


def test_transparent_pixels_are_white_whatever_they_hide():
    hidden = PLAIN.convert("RGBA")
    hidden.putalpha(0)
    assert (decode(encoded(hidden, "PNG"), 224).pixels == 255).all()


def test_colour_profile_is_honoured_and_a_broken_one_ignored():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"????").replace(b"gXYZ", b"rXYZ").replace(b"????", b"gXYZ")
    stored = Image.fromarray(np.asarray(PLAIN)[..., [1, 0, 2]])
    assert gap(encoded(stored, "PNG", icc_profile=swapped)) < 1
    assert gap(encoded(PLAIN, "PNG", icc_profile=b"junk")) == 0


def test_reduced_jpeg_decoding_matches_a_full_decode():
    large = picture(2, size=(4000, 3000))
    assert decode(encoded(large), 224).size == (4000, 3000)
    assert gap(encoded(large), large) < 1


@pytest.mark.parametrize("lenient_pillow", [False, True])
@pytest.mark.parametrize("form", FORMATS)
def test_truncated_files_are_refused(form, lenient_pillow, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", lenient_pillow)
    data = file_of(PLAIN, form)
    for share in (0.3, 0.95):
        with pytest.raises(PhotoError, match="truncated"):
            decode(data[: int(len(data) * share)], 224)


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("ending", [b"\xff\xd9", bytes(200_000)], ids=["marker", "zeros"])
def test_a_cut_jpeg_with_a_plausible_ending_is_refused(ending, progressive):
    data = encoded(PLAIN, progressive=progressive)
    with pytest.raises(PhotoError, match="truncated"):
        decode(data[: len(data) // 2] + ending, 224)


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("trailer", [b"", bytes(999), b"....ftypmp42 a motion photo's video"])
def test_a_whole_jpeg_may_end_in_grey_and_carry_a_trailer(trailer, progressive):
    framed = PLAIN.copy()
    framed.paste((128, 128, 128), (0, 160, 320, 240))
    assert gap(encoded(framed, progressive=progressive) + trailer, framed) < 2


@pytest.mark.parametrize("form", ["PNG", "WEBP", "AVIF", "HEIC"])
def test_a_download_that_ends_in_zeros_is_refused(form):
    data = file_of(PLAIN, form)
    with pytest.raises(PhotoError, match="truncated"):
        decode(data[: len(data) // 2].ljust(len(data), b"\0"), 224)


def test_heic_is_read_by_a_libheif_without_cve_2026_84383(monkeypatch):
    monkeypatch.setitem(sys.modules, "pi_heif", None)  # An upgrade leaves it installed.
    assert gap(file_of(PLAIN, "HEIC")) < 2.5
    assert tuple(map(int, pillow_heif.libheif_version().split("."))) > (1, 23, 1)


def test_a_tiled_heic_with_tiles_missing_is_refused(shared):
    data = (shared / "photo-formats" / "iphone.HEIC").read_bytes()
    for share in (0.5, 0.98):
        cut = data[: int(len(data) * share)]
        for damaged in (cut, cut.ljust(len(data), b"\0")):
            with pytest.raises(PhotoError, match="truncated"):
                decode(damaged, 224)


def test_a_rotation_in_xmp_alone_is_ignored():
    assert gap(encoded(PLAIN, xmp=b'<x tiff:Orientation="6"/>')) < 2.5


def test_limits_are_checked_from_the_header():
    png = bytearray(encoded(PLAIN, "PNG"))
    png[16:24] = struct.pack(">II", 9000, 8000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    with pytest.raises(PhotoError, match=r"9000 x 8000.*64 MP"):
        decode(bytes(png), 224)
    jpeg = bytearray(encoded(PLAIN))
    frame = jpeg.index(b"\xff\xc0")
    jpeg[frame + 5 : frame + 9] = struct.pack(">HH", 15000, 15000)
    with pytest.raises(PhotoError, match="200 MP"):
        decode(bytes(jpeg), 224)


def test_a_200_mp_jpeg_is_read(recwarn):
    assert decode(encoded(Image.new("L", (16320, 12240), 90)), 224).size == (16320, 12240)
    assert not recwarn


@given(st.sampled_from(["JPEG", "PNG", "WEBP", "TIFF", "BMP"]), st.data())
@pytest.mark.filterwarnings("ignore")
def test_damage_gives_pixels_or_a_photo_error(form, data):
    file = bytearray(encoded(PLAIN.resize((40, 30)), form))
    for _ in range(4):
        file[data.draw(st.integers(0, 200))] = data.draw(st.integers(0, 255))
    try:
        outcome = decode(bytes(file), 32).pixels.shape
    except PhotoError as error:
        outcome = bool(str(error))
    assert outcome in ((32, 32, 3), True)


def test_pillows_settings_are_left_alone(tmp_path):
    (tmp_path / "a.heic").write_bytes(file_of(PLAIN, "HEIC"))
    script = """
from PIL import Image, ImageFile
settings = lambda: (Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES, "HEIF" in Image.OPEN)
before = settings()
import herdlens, herdlens.cli, sys
assert herdlens.screen("a.heic").finding != "error"
assert settings() == before
assert not {"torch", "cv2", "scipy"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 0


def test_real_camera_files(shared):
    photos = {path.name: decode(path, 224) for path in (shared / "photo-formats").iterdir()}
    for turned in (3, 6, 8):  # They differ only in the digit drawn on them.
        difference = photos[f"orientation-{turned}.jpg"].pixels.astype(int)
        assert np.abs(difference - photos["orientation-1.jpg"].pixels).mean() < 2
    gps = photos["gps.jpg"].capture
    assert (gps.latitude, gps.longitude) == (43.467448, 11.885127)
    assert gps.taken_at.isoformat() == "2008-10-22T16:28:39"
    assert photos["iphone.HEIC"].format == "HEIC"
    assert photos["iphone.HEIC"].capture.taken_at is not None
    sky = photos["cmyk.jpg"].pixels[:20, -40:].mean((0, 1))
    assert sky[2] > sky[0] > 100


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_past_pillows_own_limit_gives_the_same_pixels(progressive, monkeypatch, recwarn):
    thumbnail = encoded(Image.new("L", (8, 8)))
    data = encoded(PLAIN, progressive=progressive, comment=thumbnail)
    expected = decode(data, 32)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    found = decode(data, 32)
    assert (found.size, found.pixels.tolist()) == (expected.size, expected.pixels.tolist())
    assert not recwarn
    with pytest.raises(PhotoError, match="truncated"):
        decode(data[: len(data) * 9 // 10], 32)
