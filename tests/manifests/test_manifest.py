from pathlib import Path

import numpy as np
import pytest

from castgan.errors import UsageError
from castgan.imaging.files import write_image
from castgan.imaging.radiograph import Radiograph
from castgan.manifests.labels import read_boxes
from castgan.manifests.layouts import read_layout
from castgan.manifests.manifest import read_manifest, write_manifest
from castgan.manifests.rows import read_greys, read_row

CLEAN = "image,patient,cast\na/é.png,007,1\nb.png,NA,0\n"


def manifest(folder, text):
    (folder / "m.csv").write_bytes(text.encode())
    return read_manifest(folder / "m.csv")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        "Image, Patient ,CAST,\na\\é.png, 007,yes,\n,,,\n\nb.png,NA,FALSE,\n",
    ],
)
def test_the_ways_people_save_a_manifest(tmp_path, text):
    rows = manifest(tmp_path, text)[["image", "patient", "cast"]].values.tolist()
    assert rows == [[str(tmp_path / "a" / "é.png"), "007", "1"], [str(tmp_path / "b.png"), "NA", "0"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "\nc.png,9,maybe\n", "row 5: cast is 'maybe'"),
        (CLEAN + ",9,1\n", "row 4: image is empty"),
        ("file,cast\na.png,1\n", "no 'image' column"),
        ("image,cast\nwrist, left.png,1\n", "row 2: it has 3 cells"),
        ('image,note\na.png,"big\nb.png,x\n', "row 2: its quotation marks"),
        ("image,fracture_class\na.png,fracture\n", "row 2: fracture_class"),
        ("image,cast,Cast\na.png,1,0\n", "twice"),
        ("", "no 'image' column"),
    ],
)
def test_faults_are_named(tmp_path, text, message):
    with pytest.raises(UsageError, match=message):
        manifest(tmp_path, text)


def test_paths_are_written_relative_to_the_file(tmp_path):
    write_manifest(tmp_path / "elsewhere" / "m.csv", manifest(tmp_path, CLEAN))
    assert (tmp_path / "elsewhere" / "m.csv").read_text() == CLEAN.replace("\na/", "\n../a/").replace("\nb", "\n../b")


def test_a_is_the_cast_side(tmp_path):
    cast, clean = np.full((8, 6), 200, np.uint8), np.full((8, 6), 50, np.uint8)
    for name, pixels in {"two/trainA": cast, "two/trainB": clean, "one/train": np.hstack([cast, clean])}.items():
        write_image(tmp_path / name / "x.png", Radiograph(pixels))
    for layout in ("two", "one"):
        (row,) = read_layout(tmp_path / layout, paired=True).to_dict("records")
        np.testing.assert_array_equal([image.pixels for image in read_row(row)], [cast, clean])
    table = read_layout(tmp_path / "two")
    assert [(Path(image).parent.name, flag) for image, flag in table[["image", "cast"]].values] == [
        ("trainA", "1"),
        ("trainB", "0"),
    ]


def test_the_real_grazpedwri_folder(shared):
    table = read_layout(shared / "grazpedwri")
    assert (len(table), table["patient"].nunique()) == (48, 43)
    assert [(table[flag] == "1").sum() for flag in ("cast", "fracture", "metal")] == [12, 39, 3]
    assert sum(len(read_boxes(Path(labels), 3)) > 0 for labels in table["labels"]) == 39  # from inside the archive


def test_both_halves_of_a_pair_share_one_white(tmp_path):
    write_image(tmp_path / "train" / "x.png", Radiograph(np.array([[1000, 2000, 1000, 2100]], np.uint16)))
    cast, clean = read_greys(read_layout(tmp_path, paired=True).to_dict("records")[0])
    assert cast[0, 0] == clean[0, 0] == pytest.approx(1000 / 4095)


def test_suppressed_copies_beside_grazpedwri_are_not_taken_for_it(tmp_path):
    (tmp_path / "dataset.csv").write_text("filestem,patient_id\na,1\n")
    for folder in ("images", "images/out", "images_suppressed"):
        write_image(tmp_path / folder / "a.png", Radiograph(np.zeros((2, 2), np.uint8)))
    assert read_layout(tmp_path)["image"].tolist() == [str(tmp_path / "images" / "a.png")]
