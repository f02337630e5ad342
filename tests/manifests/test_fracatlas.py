"""FracAtlas in the layout of its download."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from castgan.manifests.layouts import read_layout
from castgan.manifests.rows import with_fingerprints
from castgan.manifests.sources import Sources

TABLE = """image_id,hand,leg,hip,shoulder,mixed,hardware,multiscan,fractured,fracture_count,frontal,lateral,oblique
IMG0.jpg,1,0,0,0,0,1,0,1,1,1,0,0
IMG1.jpg,0,1,1,0,1,0,1,0,0,1,1,0
IMG2.jpg,0,0,1,0,0,0,0,0,0,0,0,1
IMG3.jpg,0,1,0,0,0,0,0,0,0,0,1,0
"""


@pytest.fixture
def fracatlas(tmp_path):
    """IMG0 is in both image folders, IMG2 has bytes after its end, and IMG3 ends early."""
    folder = tmp_path / "FracAtlas"
    fractured, healthy, labels = (
        folder / "images/Fractured",
        folder / "images/Non_fractured",
        folder / "Annotations/YOLO",
    )
    for each in (fractured, healthy, labels):
        each.mkdir(parents=True)
    (folder / "dataset.csv").write_text(TABLE)
    (labels / "classes.txt").write_text("fractured\n")
    for number in range(4):
        Image.fromarray(np.random.default_rng(number).integers(256, size=(64, 48), dtype=np.uint8)).save(
            healthy / f"IMG{number}.jpg"
        )
        (labels / f"IMG{number}.txt").write_text("" if number else "0 .5 .5 .2 .2\n")
    (fractured / "IMG0.jpg").write_bytes((healthy / "IMG0.jpg").read_bytes())
    (healthy / "IMG2.jpg").write_bytes((healthy / "IMG2.jpg").read_bytes() + b"\0\0")
    (healthy / "IMG3.jpg").write_bytes((healthy / "IMG3.jpg").read_bytes()[:900])
    return folder


@pytest.mark.parametrize("given", ["", "dataset.csv"])
def test_its_columns_become_a_manifests(fracatlas, given, capsys):
    table = with_fingerprints(read_layout(fracatlas / given))
    assert [Path(image).stem for image in table["image"]] == ["IMG0", "IMG1", "IMG2"]
    assert table[["fracture", "metal", "body_part", "projection", "cast", "patient", "source"]].values.tolist() == [
        ["1", "1", "hand", "1", "", "", "FracAtlas"],
        ["0", "0", "mixed", "1;2", "", "", "FracAtlas"],
        ["0", "0", "hip", "3", "", "", "FracAtlas"],
    ]
    assert "end early" in " ".join(capsys.readouterr().err.split())


def test_it_is_split_by_image_only_on_request(castgan, fracatlas, tmp_path):
    command = "data", "split", fracatlas, "--out", tmp_path / "s.csv", "--shares", 1, 0, 1
    assert "--split-by-image" in castgan(*command, status=2).err
    castgan(*command, "--split-by-image")
    assert set(Sources((fracatlas,), tmp_path / "s.csv", split_by_image=True).read()["split"]) == {"train", "test"}


def test_check_names_the_file_that_ends_early(castgan, fracatlas):
    (damaged,) = castgan("data", "check", fracatlas, "--json", status=1).json["damaged_images"]
    assert "IMG3.jpg" in damaged


def test_detections_are_scored_against_its_labels(castgan, fracatlas, tmp_path):
    (found := tmp_path / "found").mkdir()
    (found / "IMG0.txt").write_text("0 .5 .5 .2 .2 .9\n")
    (scores,) = castgan("score", "boxes", "--data", fracatlas, "--pred", found, "--json").json
    assert (scores["ap50"], scores["images"]) == (pytest.approx(0.995), 4)
