"""Naming another condition, from a verdict to the phone and to a training collection."""

import io
import zipfile

from acting import jpeg

from herdlens.dataset.collection import read_collection
from herdlens.hub.models import Condition, Photo, Report

ADVICE = 'Wash your hands.\nIt is "catching".'


def reject(hub, condition, seed=0, **fields):
    report = hub.phone.send("lsd", photos=[jpeg(seed=seed)])
    return hub.decide(report, "rejected", condition=condition, **fields)


def edit(hub, label, **fields):
    address = f"/hub/conditions/{Condition.objects.get(label=label).id}/"
    assert hub.vet.post(address, fields).status_code == 302


def test_a_name_and_its_advice_reach_the_phone_and_the_collection(hub, tmp_path):
    first, second = reject(hub, "Ring worm"), reject(hub, "RINGWORM", 1)
    edit(hub, "ring-worm", name="Ringworm", advice=ADVICE)
    for report in (first, second):
        assert hub.phone.verdict(report)["condition"] == {"name": "Ringworm", "advice": ADVICE}
    both = hub.phone.send("lsd", "lsd", photos=[jpeg(seed=2), jpeg(seed=3)])
    hub.decide(both, choices=["lsd-skin", "ringworm"])
    assert "condition" not in hub.phone.verdict(both)
    reject(hub, "Test", 4)

    download = hub.vet.get("/hub/export/download/?format=zip").getvalue()
    zipfile.ZipFile(io.BytesIO(download)).extractall(tmp_path / "photos")
    photos = read_collection(tmp_path / "photos").photos
    assert sorted((p.label.name, p.label.title, p.label.advice, p.split) for p in photos) == [
        ("lsd-skin", None, None, None),
        *[("ringworm", "Ringworm", ADVICE, None)] * 3,
        ("test", "Test", None, None),
    ]


def test_a_name_that_training_knows_is_refused(hub):
    report = hub.phone.send("lsd")
    for name in ("Normal", "lumpy skin disease", "ignore", "???"):
        assert hub.act(report, "verdict", state="rejected", condition=name).status_code == 422
        assert hub.vet.post("/hub/conditions/", {"name": name}).status_code == 422
    statuses = [hub.vet.post("/hub/conditions/", {"name": n}).status_code for n in ("दाद", " दाद!")]
    assert (statuses, Condition.objects.get().label) == ([302, 422], "दाद")


def test_a_condition_can_be_merged_removed_or_overruled(hub):
    def labels():
        return list(Photo.objects.values_list("label", flat=True))

    report = reject(hub, "Warts")
    reject(hub, "Wrats", 1)
    reject(hub, "", 2, choices=["wrats"])
    edit(hub, "wrats", name="warts")
    assert (labels(), Report.objects.filter(condition="Warts").count()) == (["warts"] * 3, 2)
    hub.decide(report, "suspected")
    assert (labels(), "condition" in hub.phone.verdict(report)) == (["", "warts", "warts"], False)
    hub.vet.post(f"/hub/conditions/{Condition.objects.get().id}/delete/")
    assert labels() == ["", "", "other-condition"]
    assert not Report.objects.exclude(condition="").exists()
