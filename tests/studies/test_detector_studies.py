from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from castgan.detection import copies, predicting, yolo
from castgan.detection.copies import ORIGINAL
from castgan.imaging.files import read_image
from castgan.manifests.labels import format_boxes
from castgan.manifests.phantoms import write_phantoms
from castgan.manifests.sources import Sources
from castgan.networks.weights import load_weights
from castgan.runs import write_bytes
from castgan.scoring.boxes import NO_BOXES
from castgan.settings import PRESETS
from castgan.studies.detectors.training_sets import PAINTED, TrainingSets, TrainingSetSettings
from castgan.studies.store import Store


@pytest.mark.parametrize("size_matched", [False, True])
def test_smaller_sets_nest_inside_larger_ones(shared, size_matched):
    plan = TrainingSets(TrainingSetSettings(size_matched=size_matched), Sources((shared / "fracatlas",)))
    exported = plan.table.assign(**{ORIGINAL: plan.table["image"], PAINTED: "painted " + plan.table["image"]})
    sets = {
        name: rows[rows["split"] == "train"] for name, rows in (plan.real(exported) | plan.synthetic(exported)).items()
    }
    casts = {name: set(rows["file"][rows["cast"] == "1"]) for name, rows in sets.items()}
    assert set() == casts["No-cast"] < casts["25% cast"] < casts["50% cast"] < casts["Full"]
    assert casts["25% synthetic"] < casts["50% synthetic"]
    assert len(casts["50% synthetic"]) == len(casts["50% cast"]) == len(casts["Full"]) // 2
    assert (len({len(rows) for rows in sets.values()}) == 1) == size_matched


def test_both_studies_share_their_detectors_and_decode_each_image_once(castgan, brightener, tmp_path, monkeypatch):
    write_phantoms(tmp_path / "data", 40, paired=False)
    decoded = Counter()
    monkeypatch.setattr(copies, "read_image", lambda path: decoded.update([path]) or read_image(path))
    flags = "--preset", "smoke", "--data", tmp_path / "data", "--epochs", 1, "--real-percents", "--json"

    first = castgan("study", "composition", *flags, "--out", tmp_path / "composition")
    assert list(first.json["training_sets"]) == ["Full", "No-cast", "50% synthetic"]
    assert list(first.json["images"]) == ["all", "cast", "cast-free"]
    assert len(first.json["as_published"]["replicates"]["ap50"]["Full"]) == 20
    assert first.json["training_sets"]["No-cast"]["validation_casts"] == 0
    assert first.json["versions"]["ultralytics"] == first.json["detectors"][0]["ultralytics"]
    assert (len(decoded), max(decoded.values())) == (40, 1)

    decoded.clear()
    second = castgan("study", "preprocessing", *flags, "--out", tmp_path / "preprocessing", "--model", brightener())
    assert second.err.count("training images") == 1  # only the one that also learns from suppressed casts
    assert {path.parent.name for path in decoded} == {"cast"}
    assert max(decoded.values()) == 1
    scores = second.json["images"]["all"]["scores"]
    assert scores["Full, Original"] == first.json["images"]["all"]["scores"]["Full"]
    assert {"Full, Bundled fused", "Full + suppressed, Bundled"} < set(scores)
    assert "Precision and recall" in (tmp_path / "preprocessing" / "report.html").read_text()


def test_each_set_validates_on_its_own_kind(tmp_path):
    write_phantoms(tmp_path, 60, height=64)

    def validation_casts(settings):
        plan = TrainingSets(settings, Sources((tmp_path,)))
        copied = plan.table.assign(**{ORIGINAL: plan.table["cast"].map({"1": "real", "0": ""}), PAINTED: "painted"})
        sets = plan.real(copied) | plan.synthetic(copied)
        return {name: sorted(filter(None, rows["file"][rows["split"] == "val"])) for name, rows in sets.items()}

    own = validation_casts(TrainingSetSettings())
    assert (own["No-cast"], own["50% cast"], own["50% synthetic"]) == ([], ["real"] * 2, ["painted"] * 2)
    published = validation_casts(TrainingSetSettings.from_recipe(PRESETS["paper"], "detector", "composition"))
    assert list(published.values()) == [own["Full"]] * 6


def test_the_augmented_set_is_no_cast_with_simulated_casts(castgan, tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(yolo, "train_detector", lambda settings, rows, *_: asked.append((settings.cast_chance, rows)))
    monkeypatch.setattr(yolo, "history_of", lambda _: [{"losses": {}, "batch_size": 4, "images_per_step": 8}])
    monkeypatch.setattr(Store, "boxes", lambda _, models, files, __: [dict.fromkeys(files, NO_BOXES) for _ in models])
    flags = "--preset", "smoke", "--augmented-chance", 0.3, "--out", tmp_path, "--json"
    results = castgan("study", "composition", *flags).json
    rows = dict(zip(results["training_sets"], asked, strict=True))
    assert {name: chance for name, (chance, _) in rows.items() if chance} == {"No-cast, augmented": 0.3}
    assert rows["No-cast, augmented"][1]["file"].equals(rows["No-cast"][1]["file"])
    tested = [
        (each["first"], each["second"]) for each in results["images"]["all"]["differences"]["ap50"] if each["verdict"]
    ]
    assert ("No-cast", "No-cast, augmented") in tested


def test_pix2pix_meets_cyclegan_and_the_published_tests_have_three_pairs(castgan, brightener, tmp_path, monkeypatch):
    """The detectors are stand-ins that find nothing. Only the design is checked."""
    monkeypatch.setattr(yolo, "train_detector", lambda _, __, out, ___: write_bytes(out / yolo.BEST, b"no network"))
    monkeypatch.setattr(yolo, "history_of", lambda _: [{"losses": {}, "batch_size": 4, "images_per_step": 8}])
    monkeypatch.setattr(predicting, "boxes_in", lambda models, files, _: [[NO_BOXES] * len(files) for _ in models])
    models = []
    for grey, method in ((0.2, "cyclegan"), (0.3, "pix2pix")):
        models.append(brightener(grey))
        replace(load_weights(models[-1]), provenance={"settings": {"method": method}}).save(models[-1])
    results = castgan(
        "study", "preprocessing", "--preset", "smoke", "--model", *models, "--out", tmp_path, "--json"
    ).json
    tested = [
        (each["first"], each["second"]) for each in results["images"]["cast"]["differences"]["ap50"] if each["verdict"]
    ]
    assert [pair for pair in tested if pair[0].startswith("Full")] == [
        *(("Full, Original", f"Full, {name}") for name in ("CycleGAN", "Pix2Pix", "Bundled")),
        ("Full, CycleGAN", "Full, Pix2Pix"),
    ]
    assert [len(family["ap50"]["wilcoxon"]) for family in results["as_published"]["rank_tests"]] == [3, 3, 3]
    assert "batches of 4 images, in place of 8" in (tmp_path / "methods.txt").read_text()


def test_a_planted_gain_is_the_answer_for_a_given_detector(castgan, brightener, tmp_path, monkeypatch):
    """The stand-in finds one box if an image is brightened, and else another. All casts have the first, and 3 both."""
    first, second = (np.array([[0.2, top, 0.5, top + 0.2, 0.9, 1]]) for top in (0.2, 0.6))
    write_phantoms(tmp_path / "data", 28)
    for number in range(28):
        boxes = second if number % 2 == 0 else np.vstack([first, second][: 2 if number < 6 else 1])
        (tmp_path / "data" / "labels" / f"{number:04d}.txt").write_text(format_boxes(boxes * [1, 1, 1, 1, 1, 0], False))
    table = pd.read_csv(tmp_path / "data" / "manifest.csv")
    table.assign(fracture=1).to_csv(tmp_path / "data" / "manifest.csv", index=False)

    def predict(_models, files, _device):
        means = pd.Series([read_image(Path(file)).pixels.mean() for file in files])
        darkest = means.groupby([Path(file).name.partition("-")[0] for file in files]).transform("min")
        return [[first if is_brighter else second for is_brighter in means > darkest + 5]]

    monkeypatch.setattr(predicting, "boxes_in", predict)
    monkeypatch.setattr(predicting, "describe", lambda _: predicting.Description(frozenset(), ["text", "Fracture"], 50))
    (weights := tmp_path / "=$<mine>_$.pt").touch()
    flags = "--detector", weights, "--model", brightener(), "--data", tmp_path / "data", "--false-alarms", 1
    said = castgan("study", "preprocessing", *flags, "--out", tmp_path / "out").out
    assert "helps “=$<mine>_$.pt”" in said
    assert "On casts, 3 of 17 fractures were found before suppression and 14 after, with 14 gained and 3 lost" in said
    assert "On cast-free images, 14 of 14 fractures were found before suppression and 14 after" in said
    assert "does not say which images it learned from" in said
    (lost,) = (tmp_path / "out" / "tables").glob("*fractures-lost-on-casts*.csv")
    assert pd.read_csv(lost)["Image"].tolist() == ["0001.png", "0003.png", "0005.png"]
    assert (tmp_path / "out" / "figures" / f"{lost.stem}.pdf").read_bytes().startswith(b"%PDF")
    assert "<mine>" not in (tmp_path / "out" / "report.html").read_text()
