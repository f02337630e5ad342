"""The phantoms of `data.planted` give each study its answer."""

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn import metrics

from castgan.imaging.preparation import heatmap
from castgan.manifests.layouts import read_layout
from castgan.manifests.rows import survey
from castgan.networks.architecture import Architecture
from castgan.networks.classifier import Classifier
from castgan.networks.weights import load_weights
from castgan.scoring.classes import Predictions, nearest_corner_threshold
from castgan.studies.cohort import was_seen
from castgan.studies.companion import without_copies_of_training
from castgan.studies.modalities.text import embed_reports
from castgan.studies.planted import write_planted
from castgan.training.methods.classifier import Classification, ClassifierSettings, Task


@pytest.fixture
def study(castgan, tmp_path):
    return lambda name, *flags: castgan("study", name, "--preset", "smoke", "--out", tmp_path, "--json", *flags).json


def test_harder_cases_score_lower(study):
    results = study("test-sets")
    balanced, random = (results["models"]["test_resnet"][name]["scores"] for name in ("balanced", "random"))
    assert random["easy"]["auc"] > max(random["difficult"]["auc"] + 0.15, 0.8)
    assert random["all"]["auc"] > balanced["all"]["auc"]
    assert results["sets"]["balanced"]["difficult"] * 4 == balanced["all"]["images"]
    (gain,) = results["differences"]["classifiers"]["auc"]
    assert gain["ci"][0] < gain["difference"] == pytest.approx(random["all"]["auc"] - balanced["all"]["auc"])
    assert results["models"]["yolo11n.yaml"]["random"]["scores"]["casts, suppressed"]["images"] > 0


def test_the_crop_helps_and_no_image_is_dropped(study):
    results = study("two-stage")
    scores = results["classifiers"]
    assert results["region_iou"]["Ensemble"]["value"] > 0.3
    assert scores["Two-stage, ensemble"]["auc"] > max(scores["Whole image, ensemble"]["auc"], 0.9)

    blind = study("two-stage", "--least-confidence", 1)
    assert blind["no_region"] == blind["images"]
    assert blind["classifiers"]["Two-stage, ensemble"] == scores["Whole image, ensemble"]
    assert blind["differences"]["auc"][0]["verdict"] == "identical"


def test_an_informative_input_helps_and_noise_does_not(study):
    results = study("modalities")
    assert (len(results["scores"]), results["not_run"]) == (8, {})
    gains = {extra: np.mean([test["gain"] for test in tests]) for extra, tests in results["wilcoxon"].items()}
    assert gains["report"] > 0.1 > gains["masks"]
    verdicts = {pair["second"]: pair["verdict"] for pair in results["differences"]["auc"]}
    assert (verdicts["radiograph + masks"], verdicts["radiograph + masks + report"]) == ("no difference shown", None)
    assert results["probes"]["Aligned report"]["auc"] > 0.95


def test_combinations_without_their_column_are_listed_as_not_run(study, tmp_path):
    write_planted(tmp_path / "data", 40)
    pd.read_csv(tmp_path / "data/manifest.csv").drop(columns=["masks", "labels"]).to_csv(
        tmp_path / "data/manifest.csv", index=False
    )
    results = study("modalities", "--data", tmp_path / "data", "--classifier.epochs", 1)
    assert (list(results["scores"]), len(results["not_run"])) == (["radiograph", "radiograph + report"], 6)


def test_folds_train_an_ensemble_that_classifies_a_folder(castgan, tmp_path):
    write_planted(tmp_path / "data", 30)
    flags = "--preset", "smoke", "--data", tmp_path / "data", "--target", "ao_classification", "--folds", 2
    castgan("train", "classifier", *flags, "--out", tmp_path / "run")
    tables = []
    for model in ("fold-1", "fold-2", ""):
        out = tmp_path / f"by {model}.csv"
        castgan(
            "classify",
            tmp_path / "data/images",
            out,
            "--model",
            tmp_path / "run" / model,
            "--grad-cam",
            tmp_path / "cam",
        )
        tables.append(pd.read_csv(out, index_col="image").drop(columns="fault"))
    assert {"no fracture", "23u-M/3.1"} < set(tables[2])
    assert not tables[0].equals(tables[1])
    pd.testing.assert_frame_equal(tables[2], (tables[0] + tables[1]) / 2, atol=2e-6)
    assert len(list((tmp_path / "cam").iterdir())) == 30


def test_grad_cam_is_the_class_activation_map_of_a_linear_head():
    torch.manual_seed(0)
    architecture = Architecture("timm", 0, 0, norm="none", out_channels=3, name="test_resnet")
    network, images = Classifier(architecture, dropout=0).eval(), torch.rand(2, 1, 128, 128)
    maps = torch.einsum("kc,nchw->nkhw", network.head[1].weight, network._maps(images)).relu()
    wanted = torch.nn.functional.interpolate(maps, 128, mode="bilinear")
    torch.testing.assert_close(network.grad_cam(images) * wanted.amax((2, 3), keepdim=True), wanted)


@pytest.mark.parametrize("classes", [1, 3])
def test_weighted_scores_are_scikit_learns_on_repeated_rows(classes):
    random = np.random.default_rng(0)
    answers, weights = random.integers(2, size=(50, classes)).astype(float), random.poisson(1, 50)
    probabilities = ((answers + 2 * random.random((50, classes))) / 3).round(1)
    (found,) = Predictions.of(answers, probabilities).scores(weights[None], ["precision", "recall", "f1", "auc"])
    truth, scores = (np.repeat(values, weights, axis=0) for values in (answers, probabilities))
    average = "macro" if classes > 1 else "binary"
    wanted = [
        *metrics.precision_recall_fscore_support(truth, scores >= 0.5, average=average)[:3],
        metrics.roc_auc_score(truth, scores),
    ]
    assert found == pytest.approx(wanted)


def test_the_threshold_and_the_heatmap_follow_their_formulas():
    assert nearest_corner_threshold(np.array([0, 0, 1, 0, 0, 1, 1, 1]), np.arange(8) / 10) == 0.5
    heat = heatmap(np.array([[0.405, 0.205, 0.605, 0.805]]), (100, 100))
    assert [heat[50, 50], heat[50, 60], heat[80, 50]] == pytest.approx([1, np.exp(-0.5), np.exp(-0.5)], abs=1e-4)


@pytest.mark.slow
def test_distilbert_embeds_reports_whatever_their_neighbours():
    reports = [
        "Wulstfraktur des distalen Radius.",
        "Wulstfraktur der distalen Ulna.",
        "Kein Nachweis einer Verletzung, auch sonst nichts.",
    ]
    embed = lambda texts: embed_reports(texts, "distilbert/distilbert-base-multilingual-cased", torch.device("cpu"))  # noqa: E731
    first, second, third = embed(reports)
    np.testing.assert_allclose(embed(reports[:1])[0], first, atol=1e-4)
    assert np.linalg.norm(first - second) < np.linalg.norm(first - third)


def test_a_test_patients_other_rows_stay_out_of_training(castgan, unpaired, tmp_path):
    table = pd.read_csv(unpaired / "manifest.csv").assign(split=["test"] + [""] * 11, patient=[0, *range(11)])
    table.assign(image=[unpaired / image for image in table["image"]]).to_csv(tmp_path / "m.csv", index=False)
    castgan(
        "train", "classifier", "--preset", "smoke", "--target", "cast", "--data", tmp_path / "m.csv", "--out", tmp_path
    )
    assert len(load_weights(tmp_path).seen) == 10


def test_a_patient_counts_as_seen_through_an_unused_image(unpaired):
    everything = survey(read_layout(unpaired)).assign(patient=list("aabbccddeeff"))
    seen = frozenset(everything["fingerprints"].iloc[0])
    assert was_seen(everything.iloc[1:4], seen, everything).tolist() == [True, False, False]


def test_a_test_patient_with_a_copy_of_a_training_image_is_left_out():
    table = pd.DataFrame({"patient": list("abbc"), "split": ["train", *["test"] * 3]})
    kept, left_out = without_copies_of_training(table.assign(fingerprints=[(1,), (1,), (2,), (3,)]))
    assert (kept["patient"].tolist(), left_out) == (["a", "c"], 1)


def test_rand_augment_changes_grey_images_and_keeps_their_range():
    settings = ClassifierSettings(
        network="test_resnet", flips="none", degrees=0, translate=0, scale=0, rand_augment=True
    )
    torch.manual_seed(0)
    images = torch.randint(256, (1, 1, 32, 32), dtype=torch.uint8).expand(40, -1, -1, -1)
    augmented = Classification(settings, Task(("cast",))).augmented(images)
    assert 0 <= augmented.min() <= augmented.max() <= 1
    assert len(augmented.sum((1, 2, 3)).unique()) > 15
