import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pictures import class_folders, picture, save

from herdlens.dataset.collection import read_collection
from herdlens.dataset.readers.labels import Names
from herdlens.dataset.readers.manifest import read_manifest, write_manifest
from herdlens.dataset.run_marker import mark_run
from herdlens.errors import CollectionError
from herdlens.screening.class_names import table_for
from herdlens.screening.findings import Finding
from herdlens.screening.metadata import Label

VOC = """<annotation><filename>a.jpg</filename>
<object><name>lsd-skin</name><morphology>nodule</morphology>
<bndbox><xmin>1</xmin><ymin>2</ymin><xmax>30</xmax><ymax>40.5</ymax></bndbox></object></annotation>"""


def lay(root, *photos, **texts):
    for name, text in (dict.fromkeys(photos, "") | texts).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, newline="")
    return root


def read(source, labels=None):
    return {p.name: (p.label.name, p.split) for p in read_collection(source, labels).photos}


@pytest.mark.parametrize(
    ("name", "meaning"),
    [
        ("Lumpy Skin", "lsd-skin"),
        ("lumpycows", "lsd-skin"),
        ("Lumpy_Skin_Disease", "lsd-skin"),
        ("Normal", "healthy"),
        ("healthycows", "healthy"),
        ("0_Normal Skin", "healthy-skin"),
        ("FMD", "fmd"),
        ("Foot & Mouth Disease", "fmd"),
        ("fmd-foot", "fmd-foot"),
        ("Mouth FMD", "fmd-mouth"),
        ("Non-Cattle", "not-cattle"),
        *(
            (name, None)
            for name in ("unhealthy", "abnormal", "non lumpy", "no FMD", "cows", "sick")
        ),
    ],
)
def test_names(tmp_path, name, meaning):
    assert getattr(Names([tmp_path], {}).label(name), "name", None) == meaning


@pytest.mark.parametrize(
    ("path", "meaning"),
    [
        ("FMD/a.jpg", ("fmd", None)),
        ("Valid/FMD/farm 1/a.jpg", ("fmd", "val")),
        ("FMD/testing/a.jpg", ("fmd", "test")),
        ("FMD/mouth/a.jpg", ("fmd-mouth", None)),
        ("test_images/FMD/a.jpg", ("fmd", "test")),
        ("FMD/Healthy/a.jpg", ("healthy", None)),
        ("Healthy/Foot and Mouth/a.jpg", ("healthy", None)),
        ("not-cattle/goats/healthy/a.jpg", ("not-cattle", None)),
        ("Lumpy Skin Images/train/Normal/a.jpg", ("healthy", "train")),
    ],
)
def test_layouts(tmp_path, path, meaning):
    assert read(lay(tmp_path, path, "Normal/b.jpg"))[path] == meaning


@pytest.mark.parametrize(
    ("paths", "message"),
    [
        (["LSD/Negative/a.jpg", "FMD/b.jpg"], "'Negative'"),
        (["FMD/No FMD/a.jpg", "LSD/b.jpg"], "'No FMD'"),
        (["FMD/Clean/a.jpg", "FMD/Healthy/b.jpg", "LSD/c.jpg"], "'Clean'"),
        (["LSD/FMD/a.jpg", "Normal/b.jpg"], "'LSD/FMD'"),
        (["cover.jpg", "Normal/a.jpg"], "no label"),
        (["train/images/a.jpg", "test/images/b.jpg"], "no label"),
    ],
)
def test_a_doubtful_folder_is_never_guessed(tmp_path, paths, message):
    with pytest.raises(CollectionError, match=message):
        read(lay(tmp_path / "Lumpy Skin", *paths))


def test_one_class_folder_names_its_photos_unless_they_are_annotated(tmp_path):
    lay(tmp_path, "FMD/a.jpg", "FMD/b.jpg", **{"FMD/b.xml": VOC})
    assert read(tmp_path / "FMD") == {"a.jpg": ("fmd", None), "b.jpg": ("lsd-skin", None)}


def test_a_wrapped_manifest_and_photos_added_to_a_split(tmp_path):
    lay(tmp_path, "d/test/FMD/a.jpg", "d/test/FMD/new.jpg")
    lay(tmp_path, **{"d/manifest.csv": "path,label,animal_id,Ear tag\ntest/FMD/a.jpg,lsd,1,2"})
    assert read(tmp_path) == {"d/test/FMD/a.jpg": ("lsd-skin", "test")}
    assert read(tmp_path / "d" / "test")["FMD/new.jpg"] == ("fmd", "test")


def test_unknown_names_are_listed_and_can_be_mapped(tmp_path):
    lay(tmp_path, "LSD/Pink Eye/a.jpg", "LSD/Junk/b.jpg", "LSD/Normal/c.jpg")
    with pytest.raises(CollectionError, match=r"'Junk', 'Pink Eye'.*--label"):
        read(tmp_path)
    lay(tmp_path, **{"labels.toml": '"pink eye" = "other-condition"\njunk = "fmd"'})
    assert read(tmp_path, {"Junk": "ignore", "normal": "healthy-foot"}) == {
        "LSD/Normal/c.jpg": ("healthy-foot", None),
        "LSD/Pink Eye/a.jpg": ("pink-eye", None),
    }
    with pytest.raises(CollectionError, match="cannot map 'Junk' to 'rubbish'"):
        read(tmp_path, {"Junk": "rubbish"})


def test_a_new_class_keeps_its_title_and_advice(tmp_path):
    label = Label("दाद", Finding.OTHER_CONDITION, None, 'दाद "🐄"', "Wash.\r\n\tC:\\new\x7f")
    bare = Label(label.name, label.finding)
    (tmp_path / "labels.toml").write_text(table_for([bare, label, bare]), "utf-8")
    assert vars(Names([tmp_path], {}).label("दाद")) == vars(label)
    for entry, cause in (
        ('{ class = "lsd", advice = "Run." }', "not a new class"),
        ('{ class = "other-condition", advise = "Run." }', "must be like"),
        ('{ class = "other-condition", advice = 3 }', "must be like"),
        ('{ advice = "Run." }', "must be like"),
    ):
        (tmp_path / "labels.toml").write_text(f"sick = {entry}")
        with pytest.raises(CollectionError, match=f"labels.toml: 'sick' .*{cause}"):
            Names([tmp_path], {})


@pytest.mark.parametrize(
    "text",
    [
        "path,label,split\np/a.jpg,lsd,train\np/b.jpg,healthy,val\n",
        "\ufeffPath;LABEL;Split\r\np\\a.jpg;LSD;Train\r\n;;\r\n\r\nP\\B.JPG;Healthy;Valid",
        "Herd, 2026\n\nFile name\tClass\tSubset\t\na.jpg\tLumpy\ttrain\t\nb.jpg\tNormal\tval\t",
        'sep=,\n"path", "label", "split"\n"./p/a.jpg", "lsd ", train\rp/b.jpg,healthy,val',
    ],
)
def test_manifests_as_spreadsheets_save_them(tmp_path, text):
    lay(tmp_path, "p/a.jpg", "p/b.jpg", **{"manifest.csv": text})
    assert read(tmp_path) == {"p/a.jpg": ("lsd-skin", "train"), "p/b.jpg": ("healthy", "val")}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("p/a.jpg,lsd", "no header line"),
        ("path,label\np/a.jpg,lsd\np/a.jpg,fmd", "line 3.*another label"),
        ("path,label\np/a.jpg,", "no label.*line 2"),
        ("path,label\n,lsd", "line 2 has no path"),
        ("path,label\np/a.jpg,lsd,extra", "line 2 has more cells"),
        ('path,label\n"p/a.jpg,lsd\nq/a.jpg,fmd', "quotes"),
        ("path,label,split\np/a.jpg,lsd,later", "'later' is not one of"),
        ("path,label\na.jpg,lsd", "could be"),
        ("path,label\nC:\\mine\\z.jpg,lsd", "no photo that exists"),
    ],
)
def test_faulty_manifests_name_the_cause(tmp_path, text, message):
    lay(tmp_path, "p/a.jpg", "q/a.jpg", **{"m.csv": text})
    with pytest.raises(CollectionError, match=message):
        read(tmp_path / "m.csv")


def test_a_json_manifest_and_one_split_of_it(tmp_path):
    rows = [
        {"image": "test/a.jpg", "class": "FMD", "metadata": {"Farm ID": 7}},
        {"image": "train/b.jpg", "class": "Normal"},
    ]
    lay(tmp_path, "test/a.jpg", "train/b.jpg", **{"manifest.json": json.dumps({"photos": rows})})
    assert read(tmp_path) == {"test/a.jpg": ("fmd", "test"), "train/b.jpg": ("healthy", "train")}
    (photo,) = read_collection(tmp_path / "test").photos
    assert (photo.label.name, photo.metadata) == ("fmd", {"farm_id": "7"})


def test_sidecars(tmp_path):
    record = {"GPS": {"lat": -1.5, "lon": 36}, "Breed": "Gir", "vet-confirmed": True, "vetId": "V1"}
    lay(
        tmp_path,
        "JPEGImages/a.jpg",
        **{"Annotations/a.xml": VOC, "meta/a.json": json.dumps(record)},
    )
    (photo,) = read_collection(tmp_path).photos
    assert photo.label.name == "lsd-skin"
    assert json.loads(photo.metadata.pop("boxes")) == [
        {"class": "lsd-skin", "xmin": 1, "ymin": 2, "xmax": 30, "ymax": 40.5}
    ]
    assert photo.metadata == {
        "annotation_class": "lsd-skin",
        "lesion_morphology": "nodule",
        "breed": "Gir",
        "latitude": "-1.5",
        "longitude": "36",
        "vet_confirmed": "true",
        "vet_id": "V1",
    }


def test_a_sidecar_never_goes_to_a_namesake(tmp_path):
    texts = {"FMD/1.json": '{"age": 1}', "meta/LSD/1.json": '{"age": 2}'}
    lay(tmp_path, "FMD/1.jpg", "LSD/1.jpg", "Normal/1.jpg", **texts)
    assert [p.metadata.get("age") for p in read_collection(tmp_path).photos] == ["1", "2", None]


@pytest.mark.parametrize("name", ["a.json", "a.xml"])
def test_a_damaged_sidecar_is_named(tmp_path, name):
    lay(tmp_path, "FMD/a.jpg", **{f"FMD/{name}": "<{"})
    with pytest.raises(CollectionError, match=name):
        read(tmp_path)
    assert name in read_collection(tmp_path, lenient=True).notes[0]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text('ab=+-@;,"\n 1.é', min_size=1).map(str.strip).filter(bool))
def test_text_survives_a_manifest(tmp_path, text):
    write_manifest(tmp_path / "m.csv", [{"path": "a.jpg", "label": "lsd", "note": text}])
    assert read_manifest(tmp_path / "m.csv")[0].metadata == {"note": text}


def test_runs_inside_a_collection_are_not_read_as_photos(tmp_path):
    root = class_folders(tmp_path, {"healthy-skin": 1, "lsd-skin": 1})
    photos = read_collection(root).photos
    for name in ("plot.png", "new/deep/a.png", "old/curves.png", "old-gan/candidates/lsd/a.png"):
        save(root / name, picture())
    mark_run(root, ["plot.png"])
    mark_run(root / "new")
    (root / "old" / "run.json").write_text(json.dumps({"recipe": {"name": "debug"}}, indent=2))
    (root / "old-gan" / "gan.json").write_text(json.dumps({"settings": {"seed": 0}}, indent=2))
    assert read_collection(root).photos == photos
