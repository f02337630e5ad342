import json
import shutil

import numpy as np
import pandas as pd
import pytest

from castgan.imaging.files import read_image
from castgan.simulation.fields import blur
from castgan.simulation.limb import find_limb
from castgan.studies.architectures import run as architectures
from castgan.studies.safety.model_trials import drawing_trials


def test_architectures_runs_and_resumes(castgan, tmp_path, monkeypatch):
    command = "study", "architectures", "--preset", "smoke", "--test-images", 3, "--out", tmp_path, "--json"
    results = castgan(*command).json
    assert results["test"] == {"pairs": 3, "patients": 3, "seen_patients_left_out": 0}
    given = results["pairs"]["given"]
    assert list(given["summary"]) == ["Do nothing", "Fitted gain and offset", "U-Net 256", "U-Net 512", "U-Net 1024"]
    assert len(given["rank_tests"]["ssim"]["wilcoxon"]) == 3
    assert json.loads((tmp_path / "results.json").read_text())["pairs"] == results["pairs"]
    assert (tmp_path / "report.html").read_text().count("data:image/png") == 3
    assert {pair["verdict"] for pair in given["differences"]["ssim"]} == {None, "too few patients"}
    assert results["basis"] == {
        **{"sources": {"phantoms": 20}, "phantoms": True},
        **{"preset": "smoke", "recipe": None, "changed": ["test_images"]},
    }
    opening = (tmp_path / "report.html").read_text().partition("Primary contrasts")[0]
    for words in ("drawn phantoms, not radiographs", "too few patients", "smoke, with test_images = 3", "2 steps"):
        assert words in opening
    assert [len(list(tmp_path.glob(f"*/*.{kind}"))) for kind in ("csv", "tex", "pdf")] == [6, 6, 3]

    monkeypatch.setattr(architectures, "score", lambda *_: pytest.fail("scored again"))
    again = castgan(*command)
    assert again.json == results
    assert again.err.count("from step 2 to 2") == 3


def test_patients_that_a_model_has_seen_are_left_out(castgan, unpaired, tmp_path):
    data = shutil.copytree(unpaired, tmp_path / "data")
    table = pd.read_csv(data / "manifest.csv").assign(patient=np.arange(12) // 2)
    table.to_csv(data / "manifest.csv", index=False)
    table.iloc[[0, 3]].to_csv(data / "two.csv", index=False)
    castgan("train", "cyclegan", "--preset", "smoke", "--data", data / "two.csv", "--out", tmp_path / "run")
    flags = "--data", data, "--model", tmp_path / "run", "--out", tmp_path / "study", "--json"
    results = castgan("study", "safety", "--preset", "smoke", *flags).json
    assert results["data"] == {"images": 8, "patients": 4, "seen_patients_left_out": 2}


def test_safety_of_a_model_that_does_nothing(castgan, brightener, tmp_path):
    results = castgan(
        "study", "safety", "--preset", "smoke", "--features", "--model", brightener(0.0), "--out", tmp_path, "--json"
    ).json
    (found,) = results["models"].values()
    values = {name: measure["value"] for name, measure in found["measures"].items()}
    assert [values[name] for name in ("line_p10", "wire_p10", "marker_p10")] == pytest.approx([1, 1, 1], abs=1e-3)
    assert values["simulated_gain_db"] == pytest.approx(0, abs=1e-3)
    assert values["unchanged_db_p10"] == pytest.approx(100)
    assert found["feature_distance"]["phantoms"]["value"] == pytest.approx(0, abs=1e-3)
    assert "Worst cases" in (tmp_path / "report.html").read_text()


class Blurring:
    def translate(self, grey):
        return blur(grey, 3)


def test_probes_catch_a_model_that_smooths(wrist):
    model, limb = Blurring(), find_limb(wrist).resized(wrist.shape)
    found = list(drawing_trials(model, wrist, model.translate(wrist), limb, np.random.default_rng(0), 4))
    assert [trial.kind for trial in found].count("line") == 4
    assert max(trial.value for trial in found if trial.kind not in ("callus", "lytic_lesion")) < 0.65
    assert max(trial.value for trial in found) < 0.9  # a broad cloud or hole survives such a blur, in part


def test_score_images_gives_the_baselines_and_names_what_is_missing(castgan, pairs, tmp_path):
    copy = shutil.copytree(pairs / "clean", tmp_path / "perfect")
    (copy / "0000.png").unlink()
    flags = "--truth", pairs / "clean", "--pred", copy, "--pred", pairs / "cast", "--input", pairs / "cast"
    result = castgan("score", "images", *flags, "--no-lpips", "--json", status=1)
    assert "0000.png" in result.err
    perfect, cast, nothing, fitted = result.json
    assert (perfect["images"], perfect["ssim"]["median"], perfect["mse"]["median"]) == (11, 1, 0)
    errors = [
        np.square(
            np.subtract(*(read_image(pairs / side / f"{n:04d}.png").pixels / 257 for side in ("cast", "clean")))
        ).mean()
        for n in range(1, 12)
    ]
    assert cast["mse"]["median"] == nothing["mse"]["median"] == pytest.approx(np.median(errors), rel=1e-4)
    assert fitted["mse"]["median"] < nothing["mse"]["median"]


def test_a_study_needs_its_test_patients(castgan, pairs, tmp_path):
    table = pd.read_csv(shutil.copytree(pairs, tmp_path / "data") / "manifest.csv").drop(columns="patient")
    table.assign(split=["train", "test"] * 6).to_csv(tmp_path / "data" / "manifest.csv", index=False)
    flags = "--preset", "smoke", "--data", tmp_path / "data", "--out", tmp_path / "study"
    assert "--split-by-image" in castgan("study", "architectures", *flags, status=2).err


def test_the_study_sees_a_model_that_heeds_windows_and_paints_on_everything(castgan, brightener, tmp_path):
    flags = "--preset", "smoke", "--model", brightener(), "bundled", "--out", tmp_path, "--json"
    crude, bundled = (
        found["by_source"]["phantoms"] for found in castgan("study", "safety", *flags).json["models"].values()
    )
    assert crude["forced_db"]["value"] == pytest.approx(20, abs=0.2)
    assert crude["other_scale_levels"]["value"] > 20
    assert bundled["forced_db"]["value"] > 40
    assert bundled["other_scale_levels"]["value"] < 2


def test_a_training_patients_row_without_a_part_is_not_tested(castgan, unpaired, brightener, tmp_path):
    table = pd.read_csv(shutil.copytree(unpaired, tmp_path / "data") / "manifest.csv").head(4)
    table.assign(patient=list("aabb"), split=["train", "", "test", ""]).to_csv(
        tmp_path / "data" / "four.csv", index=False
    )
    flags = "--data", tmp_path / "data" / "four.csv", "--model", brightener(), "--out", tmp_path, "--json"
    assert castgan("study", "safety", "--preset", "smoke", *flags).json["data"]["patients"] == 1
