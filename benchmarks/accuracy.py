"""The model card's figures.

Usage: python benchmarks/accuracy.py cattle-photos farm-photos [--model FILE] [--split NAME]

Only the built-in model's figures on `test` go to `results/accuracy.json`. Others are printed.
"""

import argparse
import dataclasses
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from support.lesion_composites import SITES, Composite, composites
from support.measuring import record

from herdlens.dataset.collection import Photo, read_collection
from herdlens.dataset.merging import merge_collections
from herdlens.evaluation.evaluation import Settings, evaluate
from herdlens.evaluation.intervals import Rate, rate
from herdlens.evaluation.metrics import Mask
from herdlens.evaluation.photo_selection import select
from herdlens.evaluation.prediction_arrays import Outcomes
from herdlens.evaluation.predictions import outcomes_of, screen_beside_healthy
from herdlens.evaluation.scores import score
from herdlens.files.parallel import map_in_order
from herdlens.screening.findings import CLEARING, DISEASES, Finding
from herdlens.screening.model import Prediction
from herdlens.screening.screener import Screener


def targets(answers: Outcomes, photos: Sequence[Photo], web: Mask) -> dict[str, Rate]:
    """The rates that a release is judged by, on photos as they were taken."""
    sources = [photo.metadata.get("source", "") for photo in photos]
    healthy, diseased = answers.labelled(Finding.NO_SIGNS), answers.labelled(*DISEASES)
    faces = healthy & np.isin(sources, ["mooid", "zebu-faces", "muzzles"])
    sores = np.isin(sources, ["sore-eyes", "sore-teats"])
    alarmed, cleared = answers.given_as(*DISEASES), answers.given_as(*CLEARING)
    no_signs = answers.given_as(Finding.NO_SIGNS)
    rows = {
        "farm_faces_given_a_disease": (alarmed, faces),
        "muzzles_given_a_disease": (alarmed, healthy & np.isin(sources, ["muzzles"])),
        "farm_faces_given_no_signs": (no_signs, faces),
        "corns_cat_skin_and_dung_given_a_disease": (
            alarmed,
            np.isin(sources, ["corns", "cat-skin", "dung"]),
        ),
        "not_cattle_given_no_signs": (no_signs, answers.labelled(Finding.NOT_CATTLE)),
        "sore_eyes_and_teats_cleared": (cleared, sores),
        "sore_eyes_and_teats_given_a_disease": (alarmed, sores),
        "diseased_cleared": (cleared, diseased),
        "errors_on_cattle_photos": (~answers.findings.correct, web),
        **{f"{d}_given_{d}": (answers.given_as(d), answers.labelled(d)) for d in DISEASES},
        "healthy_web_photos_given_no_signs": (no_signs, healthy & web),
        "healthy_web_photos_given_a_disease": (alarmed, healthy & web),
    }
    return {name: rate(hit, among, answers.groups) for name, (hit, among) in rows.items()}


def beside_healthy(
    screener: Screener, photos: Sequence[Photo], groups: dict[Photo, int]
) -> dict[str, Any]:
    """Every diseased photo, and as many healthy ones, set into a picture of healthy cattle."""
    samples = {
        f: [p for p in photos if p.label.finding == f] for f in (*DISEASES, Finding.NO_SIGNS)
    }
    healthy = samples[Finding.NO_SIGNS]
    chosen = np.random.default_rng(0).permutation(len(healthy))
    samples[Finding.NO_SIGNS] = [
        healthy[i] for i in chosen[: sum(len(samples[d]) for d in DISEASES)]
    ]
    figures: dict[str, Any] = {}
    for finding, sample in samples.items():
        screened = screen_beside_healthy(screener, sample, healthy)
        figures[finding] = _told(
            outcomes_of(screened, sample, [groups[p] for p in sample], screener)
        )
    return figures


def lesions_on_farm_photos(
    screener: Screener, web: Sequence[Photo], farm: Sequence[Photo], groups: dict[Photo, int]
) -> dict[str, Any]:
    """Lesions and healthy patches on farm animals. Intervals resample the patches' own photos.

    A patch covers 11% of its picture. How often a healthy one draws the peak shows how much of
    that is owed to the seam, or to the middle of the picture.
    """

    def screen(composite: Composite) -> tuple[Photo, Prediction | None, bool]:
        prediction = screener.screen(composite.picture).prediction
        assert prediction is not None
        return composite.donor, prediction, composite.has_peak_on_patch(prediction.evidence)

    figures = {}
    for name, site in SITES.items():
        rows = list(map_in_order(screen, composites(site, web, farm)))
        for patch, label in (("lesion", site.sick_class), ("healthy_patch", site.healthy_class)):
            if ours := [row for row in rows if row[0].label.name == label]:
                donors, predictions, peaks = zip(*ours, strict=True)
                answers = outcomes_of(predictions, donors, [groups[p] for p in donors], screener)
                on_patch = rate(np.array(peaks), np.ones(len(peaks), bool), answers.groups)
                figures[f"{patch}_on_{name}"] = _told(answers) | {"peak_on_patch": on_patch}
    return figures


def _told(answers: Outcomes) -> dict[str, Rate]:
    """What users would be told."""
    kinds = {
        "cleared": CLEARING,
        "given_a_disease": DISEASES,
        "given_other_condition": (Finding.OTHER_CONDITION,),
        "unsure": (Finding.UNSURE,),
        "retake": (Finding.RETAKE,),
    }
    every = np.ones(len(answers), bool)
    return {k: rate(answers.given_as(*given), every, answers.groups) for k, given in kinds.items()}


def compact(figures: Any) -> Any:
    """Each estimate on one line, and none that is undefined."""
    if dataclasses.is_dataclass(figures):
        figures = vars(figures)
    if not isinstance(figures, dict):
        return figures
    if "value" not in figures:
        shortened = {name: compact(inner) for name, inner in figures.items()}
        return {name: short for name, short in shortened.items() if short not in (None, {})}
    if figures["value"] is None:
        return None
    count = f"{figures['count']}/{figures['of']} = " if "of" in figures else ""
    return f"{count}{figures['value']} ({figures['low']} to {figures['high']})"


def main(cattle_photos: Path, farm_photos: Path, model: Path | None, split: str) -> None:
    """Score one split of both collections."""
    collections = [read_collection(cattle_photos), read_collection(farm_photos)]
    screener, settings = Screener(model), Settings()
    selection = select(merge_collections(collections), split)
    evaluation, predictions = evaluate(selection, {"model": screener}, settings)
    (result,), photos, answers = evaluation.models, selection.photos, predictions.outcomes["model"]
    groups = dict(zip(photos, answers.groups.tolist(), strict=True))
    web_paths = {photo.path for photo in collections[0].photos}
    is_web = np.array([photo.path in web_paths for photo in photos])
    web, farm = ([photos[index] for index in np.flatnonzero(mask)] for mask in (is_web, ~is_web))

    figures: dict[str, Any] = {
        "model": screener.model.id,
        "split": selection.split,
        "photos": len(photos),
        # `conditions` and `by` leave these photos out. The other figures count them.
        "trained_on": result.trained_on,
        "notes": evaluation.notes,
        "targets": targets(answers, photos, is_web),
        "beside_healthy_cattle": beside_healthy(screener, photos, groups),
        "lesions_on_farm_photos": lesions_on_farm_photos(screener, web, farm, groups),
    }
    for name, mask in (("cattle_photos", is_web), ("farm_photos", ~is_web)):
        scores = score(answers[mask], settings.prevalence)
        figures[name] = {key: getattr(scores, key) for key in ("headline", "answers", "screening")}
        figures[name]["overall"] = scores.by_finding.overall
    figures = compact(figures | {"conditions": result.conditions, "by": result.by})
    if model is None and selection.split == "test":
        record("accuracy", figures)
    else:
        print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="The model card's figures.")
    parser.add_argument("cattle_photos", type=Path)
    parser.add_argument("farm_photos", type=Path)
    parser.add_argument("--model", type=Path, help="by default the built-in one")
    parser.add_argument("--split", default="test")
    main(**vars(parser.parse_args()))
