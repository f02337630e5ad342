"""Outputs that cannot be mistaken for originals."""

import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image

from castgan import Suppressor
from castgan.imaging.files import read_image
from castgan.imaging.notice import notice_for
from castgan.imaging.radiograph import Radiograph
from castgan.simulation.limb import find_limb


@pytest.fixture
def folder(tmp_path, wrist, cast_wrist):
    (tmp_path / "in").mkdir()
    for name, grey in (("a.png", cast_wrist), ("b.jpg", cast_wrist), ("c.tif", cast_wrist), ("bare.png", wrist)):
        Image.fromarray(np.uint8(255 * grey)).save(tmp_path / "in" / name, comment="Jane Doe")
    return tmp_path / "in"


def test_a_changed_picture_says_so_and_is_never_changed_again(castgan, folder, brightener, tmp_path):
    out, flags = tmp_path / "out", ("--model", brightener(), "--all", "--json")
    castgan("suppress", folder, out, *flags)
    with tifffile.TiffFile(out / "c.tif") as tiff, Image.open(out / "a.png") as png, Image.open(out / "b.jpg") as jpeg:
        notes = png.text["Comment"], jpeg.info["comment"].decode(), tiff.pages[0].software
    assert all(note.startswith("Cast suppressed by castgan") and "Jane" not in note for note in notes)
    assert castgan("suppress", out, tmp_path / "again", *flags).json["copied"] == 4


def test_only_changed_writes_no_copies_and_drops_earlier_ones(castgan, folder, brightener, tmp_path):
    command = "suppress", folder, tmp_path / "out", "--model", brightener(), "--json"
    castgan(*command)
    counts = castgan(*command, "--only-changed").json
    assert (counts["copied"], counts["already_done"]) == (1, 3)
    assert {path.name for path in (tmp_path / "out").glob("[!.]*")} == {"a.png", "b.jpg", "c.tif", "castgan.csv"}
    assert pd.read_csv(tmp_path / "out" / "castgan.csv", index_col="image")["status"]["bare.png"] == "copied"
    castgan("suppress", folder / "bare.png", tmp_path / "one.png", "--only-changed")
    assert not (tmp_path / "one.png").exists()


def test_a_manifest_names_the_inputs(castgan, folder, brightener, tmp_path):
    (tmp_path / "two.csv").write_text("image\nin/a.png\nin/c.tif\n")
    castgan("suppress", tmp_path / "two.csv", tmp_path / "out", "--model", brightener())
    assert read_image(tmp_path / "out" / "c.tif").is_suppressed
    assert pd.read_csv(tmp_path / "out" / "castgan.csv")["image"].tolist() == ["a.png", "c.tif"]


@pytest.mark.parametrize("is_inverted", [False, True])
def test_the_label_covers_neither_the_limb_nor_a_marker(wrist, is_inverted):
    limb, grey = find_limb(wrist).resized(wrist.shape), wrist.copy()
    for _ in range(3):  # each label is in the next one's way
        notice = notice_for(Radiograph(1 - grey if is_inverted else grey), is_inverted) * (-1 if is_inverted else 1)
        assert notice.max() > 0.2
        assert limb.maps[..., 0][notice != 0].min() > -1
        assert np.array_equal(grey[notice != 0], wrist[notice != 0])
        grey = (grey + notice).clip(0, 1)


def test_no_changed_image_goes_without_its_label(brightener, wrist):
    plain, labelled = (Suppressor(brightener(), gate=None, label=label) for label in (False, True))
    assert 0 < (labelled(wrist) != plain(wrist)).mean() < 0.01
    np.testing.assert_array_equal(labelled.run(wrist).removed, plain.run(wrist).removed)
    full = labelled.run(np.random.default_rng(0).uniform(0.2, 0.8, (30, 30)).repeat(6, 0).repeat(6, 1))
    assert (full.status, full.reason) == ("declined", "it has no free margin for the label")
