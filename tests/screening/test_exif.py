import pytest
from pictures import encoded, picture
from PIL import ExifTags, Image
from PIL.TiffImagePlugin import IFDRational

from herdlens.screening.decoding.decode import decode

UNSET = IFDRational(0, 0)


def capture(form="JPEG", gps=None, **tags):
    exif = Image.Exif()
    exif[ExifTags.Base.DateTime] = "2030:01:01 00:00:00"
    exif[ExifTags.IFD.Exif] = {ExifTags.Base[name]: value for name, value in tags.items()}
    exif[ExifTags.IFD.GPSInfo] = gps or {}
    return decode(encoded(picture(), form, exif=exif.tobytes()), 32).capture


@pytest.mark.parametrize("form", ["JPEG", "PNG", "WEBP", "AVIF"])
def test_time_and_place(form):
    found = capture(
        form,
        {1: "S", 2: (1, 30, 0), 3: "W", 4: (36, 45, 36)},
        DateTimeOriginal="2026:03:04 05:06:07",
        OffsetTimeOriginal="+05:30",
    )
    assert (found.latitude, found.longitude) == (-1.5, -36.76)
    assert found.taken_at.isoformat() == "2026-03-04T05:06:07+05:30"


def test_minutes_or_seconds_of_0_over_0_count_as_none():
    found = capture(gps={1: "S", 2: (1, 30.6, UNSET), 3: "E", 4: (36.75, UNSET, UNSET)})
    assert (found.latitude, found.longitude) == (-1.51, 36.75)


def test_an_hour_of_24_is_the_first_of_the_same_day():
    found = capture(DateTimeOriginal="2024:12:24 24:24:24")
    assert found.taken_at.isoformat() == "2024-12-24T00:24:24"


@pytest.mark.parametrize("written", ["0000:00:00 00:00:00", "    :  :     :  :  ", "soon"])
def test_an_unset_clock_is_no_time(written):
    assert capture(DateTimeOriginal=written).taken_at is None


@pytest.mark.parametrize(
    "gps",
    [
        {1: "N", 2: (0, 0, 0), 3: "E", 4: (0, 0, 0)},
        {1: "N", 2: (95, 0, 0), 3: "E", 4: (10, 0, 0)},
        {2: (5, 0, 0), 4: (10, 0, 0)},
        {1: "N", 2: (5, 0, 0)},
        {1: "N", 2: (UNSET,) * 3, 3: "E", 4: (10, 0, 0)},
        {1: "N", 2: (5, IFDRational(7, 0), 0), 3: "E", 4: (10, 0, 0)},
        {1: "N", 2: (5, 0, 0), 3: "E", 4: (10, 0, 0), 9: "V"},
    ],
)
def test_a_doubtful_place_is_no_place(gps):
    found = capture(gps=gps)
    assert (found.latitude, found.longitude) == (None, None)
