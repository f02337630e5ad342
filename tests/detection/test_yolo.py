import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
import yaml

from castgan.detection import predicting, yolo
from castgan.detection.process import ultralytics_version
from castgan.detection.settings import DetectorSettings
from castgan.errors import UsageError
from castgan.imaging.files import read_image, write_image
from castgan.imaging.radiograph import Radiograph
from castgan.manifests.layouts import read_layout
from castgan.manifests.phantoms import write_phantoms
from castgan.manifests.rows import survey
from castgan.manifests.sources import Sources
from castgan.studies.detectors.training_sets import TrainingSets, TrainingSetSettings

TINY = "--network", "yolo11n.yaml", "--size", 64, "--device", "cpu"
PUBLISHED = {
    **{"epochs": 100, "imgsz": 640, "batch": 16, "optimizer": "Adam", "lr0": 0.001, "lrf": 0.01, "momentum": 0.937},
    **{"weight_decay": 0.0005, "cos_lr": True, "warmup_epochs": 3, "close_mosaic": 10, "box": 7.5, "cls": 0.5},
    **{"dfl": 1.5, "hsv_h": 0.01, "hsv_s": 0.5, "hsv_v": 0.3, "degrees": 5, "translate": 0.1, "scale": 0.2},
    **{"fliplr": 0.5, "flipud": 0},
}
WATCHDOG = """import sys
watched = "socket.connect", "socket.getaddrinfo"
sys.addaudithook(lambda event, args: event in watched and open({!r}, "a").write(repr(args)))
"""


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def trained(castgan_process, unpaired, tmp_path_factory):
    """Three epochs at the published settings, on a tiny network, with every connection logged."""
    root = tmp_path_factory.mktemp("detector") / "o'brien"
    data = shutil.copytree(unpaired, root / "Doe")
    (root / "sitecustomize.py").write_text(WATCHDOG.format(str(root / "connections")))
    before, key = contents(data), "ul_" + "0" * 40
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(root), prepend=os.pathsep)
        patch.setenv("ULTRALYTICS_API_KEY", key)
        castgan_process(
            "train", "detector", "--preset", "paper", *TINY, "--epochs", 3, "--data", data, "--out", root / "run"
        )
    return SimpleNamespace(root=root, run=root / "run", data=data, before=before)


def test_ultralytics_uses_the_published_settings(castgan, trained):
    plan = castgan("train", "detector", "--preset", "paper", "--dry-run", "--json").json
    assert (plan["settings"]["network"], plan["ultralytics"] | PUBLISHED) == ("yolo11m.pt", plan["ultralytics"])
    used = yaml.safe_load((trained.run / "ultralytics" / "args.yaml").read_text())
    assert (
        used | PUBLISHED | {"epochs": 3, "imgsz": 64, "mixup": 0, "copy_paste": 0, "iou": 0.6, "augmentations": []}
        == used
    )
    # The optimiser's own rate in the last epoch, a quarter of the way up the cosine.
    rate = pd.read_csv(trained.run / "ultralytics" / "results.csv")["lr/pg0"].iloc[-1]
    assert rate == pytest.approx(0.001 * (0.01 + 0.99 * 0.25))


def test_simulated_casts_change_what_a_detector_learns(castgan, trained, tmp_path):
    flags = "--preset", "paper", *TINY, "--epochs", 3, "--data", trained.data
    castgan("train", "detector", *flags, "--cast-chance", 1, "--out", tmp_path)
    plain, in_casts = (yolo.history_of(run / "best.pt")[-1]["losses"] for run in (trained.run, tmp_path))
    assert plain != in_casts


def test_training_touches_no_file_and_no_network_and_stores_no_path(trained):
    assert not list(trained.run.rglob("*.png"))
    assert contents(trained.data) == trained.before
    assert not (trained.root / "connections").exists()
    assert not any(secret.encode() in (trained.run / "best.pt").read_bytes() for secret in ("Doe", trained.root.name))


def test_a_study_leaves_out_the_patients_that_its_starting_network_saw(trained, tmp_path):
    write_phantoms(tmp_path, 40)
    table, weights = survey(read_layout(tmp_path)), str(trained.run / "best.pt")
    table["split"] = ["test"] * 16 + ["train"] * 24  # the network saw the first 12
    left_out = []
    for network in (weights, "yolo11m.pt"):
        plan = TrainingSets(TrainingSetSettings(network=network), Sources((tmp_path,)))
        left_out.append(plan.test_rows(table.assign(boxes=plan.table["boxes"]), frozenset())[1])
    assert left_out == [12, 0]


def test_a_given_detector_is_tested_on_unseen_patients_and_none_is_trained(castgan, trained, tmp_path):
    write_phantoms(tmp_path / "data", 16)
    command = (
        "study",
        "preprocessing",
        "--detector",
        trained.run / "best.pt",
        "--data",
        tmp_path / "data",
        "--out",
        tmp_path / "out",
    )
    results = castgan(*command, "--json").json
    assert (results["seen_patients_left_out"], results["images"]["all"]["patients"]) == (12, 4)
    assert list(results["images"]["cast"]["scores"]) == [
        f"best.pt, {each}" for each in ("Original", "Bundled", "Bundled fused")
    ]
    assert results["given_detectors"]["best.pt"]["epochs"] == 3
    assert not list((tmp_path / "out").rglob("*.pt"))
    assert "nothing is trained" in castgan(*command, "--epochs", 2, status=2).err
    assert "It has 0 (fracture)" in castgan(*command, "--detector-class", 3, status=2).err


def test_the_batch_size_that_was_really_used_is_recorded(trained):
    """The preset asks for 16, and there are only 10 training images."""
    history = yolo.history_of(trained.run / "best.pt")
    assert [(epoch["epoch"], epoch["batch_size"]) for epoch in history] == [(1, 10), (2, 10), (3, 10)]
    assert history[-1]["ultralytics"] == ultralytics_version()
    logged = pd.read_csv(trained.run / "ultralytics" / "results.csv")["train/cls_loss"].tolist()
    assert [epoch["losses"]["cls_loss"] for epoch in history] == pytest.approx(logged, rel=1e-4)


def test_a_companion_study_refuses_a_start_that_saw_its_test_patients(castgan, trained, tmp_path):
    flags = (
        "--data",
        trained.data,
        "--target",
        "cast",
        "--no-frontal-only",
        "--detector.network",
        trained.run / "best.pt",
    )
    assert (
        "has learned from"
        in castgan("study", "two-stage", "--preset", "smoke", *flags, "--out", tmp_path, status=2).err
    )


def test_a_starting_network_is_known_by_its_content(tmp_path):
    settings, identities = DetectorSettings(network=str(tmp_path / "start.pt")), []
    for content in (b"one", b"other"):
        (tmp_path / "start.pt").write_bytes(content)
        identities.append(yolo.identity(settings, yolo.Hardware()))
    assert identities[0] != identities[1]


def test_detect_mirrors_a_folder_and_names_what_it_cannot_read(castgan, trained, tmp_path):
    folder = shutil.copytree(trained.data / "cast", tmp_path / "in" / "sub é")
    (folder / "cut.JPG").write_bytes(b"\xff\xd8\xff")
    command = "detect", tmp_path / "in", tmp_path / "out", "--model", trained.run, "--model", trained.run / "best.pt"
    done = castgan(*command, "--json", status=1)
    assert (done.json, "cut.JPG" in done.err) == ({"images": {"done": 6, "failed": 1}}, True)
    assert {len(line.split()) for line in (tmp_path / "out/sub é/0001.txt").read_text().splitlines()} == {6}
    (tmp_path / "out/sub é/0001.txt").write_text("edited")
    assert "--overwrite" in castgan(*command, status=2).err


def test_weights_cannot_run_code(castgan, unpaired, tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    torch.save({"model": Trap()}, tmp_path / "trap.pt")
    assert (
        "trap.pt"
        in castgan("detect", unpaired / "cast", tmp_path / "out", "--model", tmp_path / "trap.pt", status=2).err
    )
    assert not (tmp_path / "ran").exists()


def test_the_yolo_cast_classifier_sorts_a_folder(castgan, unpaired, tmp_path):
    paper = castgan("train", "classifier", "--preset", "paper", "--dry-run", "--json").json["settings"]
    assert (paper["network"], paper["size"], paper["epochs"]) == ("yolov8n-cls.pt", 256, 100)
    castgan("train", "classifier", "--preset", "smoke", "--network", "yolov8n-cls.yaml", "--out", tmp_path / "run")
    castgan("data", "sort", unpaired / "cast", tmp_path / "m.csv", "--model", tmp_path / "run")
    assert pd.read_csv(tmp_path / "m.csv")["cast_probability"].between(0, 1, "neither").tolist() == [True] * 6


def test_several_gpus_are_handed_to_ultralytics():
    assert yolo._for_ultralytics([torch.device("cuda:0"), torch.device("cuda:2")]) == "0,2"
    for names in (["cuda", "cuda:0"], ["cpu", "cuda:1"]):
        with pytest.raises(UsageError, match="different GPUs"):
            yolo._for_ultralytics(list(map(torch.device, names)))


def test_without_the_extra_the_error_says_how_to_install_it(castgan, monkeypatch, tmp_path):
    monkeypatch.setattr("castgan.extras.find_spec", lambda _: None)
    assert (
        'pip install "castgan[detect]"'
        in castgan("train", "detector", "--preset", "smoke", "--out", tmp_path, status=2).err
    )


def test_images_of_many_shapes_get_the_boxes_that_each_gets_alone(trained, tmp_path):
    """They run in several threads, and a detector keeps the grid of the last shape that it saw."""
    grey = read_image(trained.data / "cast" / "0001.png").pixels
    files = [str(tmp_path / f"{number}.png") for number in range(12)]
    for number, file in enumerate(files):
        write_image(Path(file), Radiograph(grey[: len(grey) // 3] if number % 2 else grey[:, : len(grey) // 3]))
    (tmp_path / "5.png").write_bytes(b"not an image")
    (together,), faults = predicting.predict([[trained.run]], files, "cpu", "detect")
    assert faults == {5: f"{files[5]}: damaged, or not a PNG, TIFF, JPEG or DICOM image"}
    for first in (0, 1):
        ((alone,),) = predicting.boxes_in([[trained.run]], [files[first]], "cpu")
        assert len(alone)
        for number in set(range(first, 12, 2)) - {5}:
            np.testing.assert_allclose(together[number], alone, atol=1e-4)
