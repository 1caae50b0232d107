"""Damaged text input is read or refused by name. FUZZ_EXAMPLES=20000 searches for minutes."""

import csv
import json
import os
import re
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from pictures import picture

from herdlens.dataset.collection import read_collection
from herdlens.dataset.readers.manifest import write_manifest
from herdlens.errors import CollectionError, ModelError
from herdlens.screening.metadata import Metadata
from herdlens.screening.perceptual_hash import HashIndex

fuzz = settings(
    max_examples=int(os.environ.get("FUZZ_EXAMPLES", 60)),
    derandomize=True,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
AWKWARD = [
    *(
        b"\0",
        b"\r",
        b"\n",
        b'"',
        b",",
        b";",
        b"\t",
        b"\\",
        b"/",
        b"..",
        b"~",
        b"<",
        b"&",
        b"[",
        b"{",
    ),
    *(
        b"\xff",
        b"\xef\xbb\xbf",
        rb"\ud800",
        rb"\u0000",
        b"&#0;",
        b"nan",
        b"1e999",
        b"-",
        b"9" * 5000,
    ),
    *(
        b"a" * 300,
        b"[" * 3000,
        b"<a>" * 3000,
        b'<?xml version="1.0" encoding="x"?>',
        "²٣İ".encode(),
    ),
]
values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(st.characters(), max_size=8)
    | st.sampled_from([10**400, "\ud800", "a\0b", "a" * 300, "cow.jpg", "lsd", "../..", "="]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner),
    max_leaves=4,
)
ROW = {"path": "cow.jpg", "label": "lsd", "split": "train", "farm_id": "F1"}
SIDECAR = {"gps": {"lat": -1.3, "lon": 36.8}, "timestamp": "2026-03-04T09:15", "label": "lsd"}
VOC = (
    b"<annotation><size><width>64</width></size><object><name>lsd</name><morphology>nodule"
    b"</morphology><bndbox><xmin>1</xmin><ymin>2</ymin><xmax>30</xmax><ymax>40</ymax></bndbox>"
    b"</object></annotation>"
)


@st.composite
def spliced(draw, sample):
    for _ in range(draw(st.integers(1, 3))):
        start, cut = draw(st.integers(0, len(sample))), draw(st.integers(0, 8))
        piece = draw(st.sampled_from(AWKWARD) | st.binary(max_size=3))
        sample = sample[:start] + piece + sample[start + cut :]
    return sample


@st.composite
def altered(draw, record):
    if not isinstance(record, dict | list) or not draw(st.integers(0, 7)):
        return draw(values)
    key = draw(st.sampled_from(list(record) if isinstance(record, dict) else range(len(record))))
    copy = record.copy()
    copy[key] = draw(altered(record[key]))
    return copy


def damaged_json(record):
    return spliced(json.dumps(record).encode()) | altered(record).map(json.dumps).map(str.encode)


@pytest.mark.parametrize(
    ("name", "contents"),
    [
        ("manifest.csv", spliced(b"path,label,split,farm_id\ncow.jpg,lsd,train,F1\n")),
        ("manifest.json", damaged_json([ROW])),
        ("lsd/cow.json", damaged_json(SIDECAR)),
        ("lsd/cow.xml", spliced(VOC)),
        ("labels.toml", spliced(b'"lsd" = "fmd"\n')),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_collection_is_read_or_refused_with_its_place(tmp_path, name, contents):
    (tmp_path / "lsd").mkdir()
    picture().save(tmp_path / "lsd/cow.jpg")

    @fuzz
    @given(contents)
    def read(content):
        (tmp_path / name).write_bytes(content)
        try:
            photos = read_collection(tmp_path).photos
        except CollectionError as error:
            refusal = str(error)
        else:
            write_manifest(tmp_path / "read.txt", [{"path": p.name, **p.metadata} for p in photos])
            assert next(csv.reader((tmp_path / "read.txt").read_text().splitlines()))[0] == "path"
            return
        assert str(tmp_path) in refusal

    read()


def test_model_metadata_is_usable_or_refused(built_in):
    record = json.loads(built_in.model.metadata.to_json())
    record |= {key: record[key][:128] for key in ("training_hashes", "calibration_hashes")}

    @fuzz
    @given(damaged_json(record))
    @example(json.dumps(record | {"name": "\ud800"}).encode())
    def read(content):
        with suppress(ModelError):
            metadata = Metadata.from_json(content.decode(errors="replace"))
            assert Metadata.from_json(metadata.to_json()) == metadata
            assert bytes(32) not in HashIndex(metadata.training_hashes)
            # A lone surrogate would fail where a result file or a page is written.
            assert not re.search(r"[\ud800-\udfff]", metadata.name + metadata.card.description)

    read()
