import shutil

import numpy as np
import pandas as pd
import pytest
import tifffile

from castgan.imaging.files import read_image, write_image
from castgan.imaging.radiograph import Radiograph


@pytest.fixture
def folder(tmp_path, wrist, cast_wrist):
    for name, grey in (("cast", cast_wrist), ("inverted", 1 - cast_wrist), ("bare", wrist)):
        write_image(tmp_path / "in" / "sub" / f"{name}.png", Radiograph(np.rint(65535 * grey).astype(np.uint16)))
    return tmp_path / "in"


def names_in(folder):
    return sorted(path.name for path in folder.rglob("*.tif"))


def test_the_maps_are_the_change_and_its_doubt(castgan, folder, tmp_path, wrist):
    castgan("suppress", folder, tmp_path / "out", "--maps", tmp_path / "maps")
    assert names_in(tmp_path / "maps") == [
        f"{n}.png.{k}.tif" for n in ("cast", "inverted") for k in ("doubt", "removed")
    ]
    for name, sign in (("cast.png", 1), ("inverted.png", -1)):
        before, after = (read_image(side / "sub" / name).grey() for side in (folder, tmp_path / "out"))
        removed, doubt = (
            tifffile.imread(tmp_path / "maps/sub" / f"{name}.{kind}.tif") for kind in ("removed", "doubt")
        )
        np.testing.assert_allclose(removed, sign * (before - after), atol=1e-4)
        error = np.abs(after - (wrist if sign == 1 else 1 - wrist))
        assert doubt.min() >= 0
        assert error[doubt > np.percentile(doubt, 90)].mean() > 3 * error[doubt <= np.median(doubt)].mean()
    scores = pd.read_csv(tmp_path / "out" / "castgan.csv", index_col="image")["doubt"]
    assert np.isnan(scores["sub/bare.png"])
    assert scores["sub/cast.png"] == pytest.approx(scores["sub/inverted.png"], rel=0.1)


def test_weights_without_the_head_report_no_doubt(castgan, folder, brightener, tmp_path):
    castgan(
        "suppress", folder / "sub/cast.png", tmp_path / "one.png", "--model", brightener(), "--maps", tmp_path / "a"
    )
    assert names_in(tmp_path / "a") == ["one.png.removed.tif"]
    castgan("suppress", folder, tmp_path / "out", "--model", brightener())
    assert pd.read_csv(tmp_path / "out" / "castgan.csv")["doubt"].isna().all()


def test_maps_stay_true_to_the_results(castgan, folder, brightener, tmp_path):
    models = {grey: brightener(grey) for grey in (0.1, 0.05)}

    def run(grey, *flags):
        return castgan("suppress", folder, tmp_path / "out", "--model", models[grey], "--json", *flags).json

    maps = tmp_path / "out" / "maps"
    run(0.1, "--maps", maps)
    assert run(0.1, "--maps", maps)["already_done"] == 3
    run(0.05)
    assert run(0.05, "--maps", maps)["already_done"] == 1
    assert np.median(tifffile.imread(maps / "sub/cast.png.removed.tif")) == pytest.approx(-0.05, abs=1e-3)
    shutil.copy(folder / "sub/bare.png", folder / "sub/cast.png")
    (folder / "sub/inverted.png").write_bytes(b"\x89PNG")
    castgan("suppress", folder, tmp_path / "out", "--model", models[0.05], "--maps", maps, status=1)
    assert names_in(maps) == []


def test_maps_replace_nothing_else(castgan, folder, brightener, tmp_path):
    command = "suppress", folder, tmp_path / "out", "--model", brightener(), "--maps"
    assert "of its own" in castgan(*command, tmp_path / "out", status=2).err
    assert "holds input images" in castgan(*command, folder / "sub", status=2).err
    (own := tmp_path / "maps/sub/cast.png.removed.tif").parent.mkdir(parents=True)
    own.write_text("mine")
    assert "not castgan's" in castgan(*command, tmp_path / "maps", status=1).err
    assert own.read_text() == "mine"
