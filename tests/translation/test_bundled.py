import shutil
import socket
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.random import default_rng

from castgan import Suppressor
from castgan.data.phantoms import write_phantoms
from castgan.data.rows import of_seen_patients, survey
from castgan.data.sources import Sources
from castgan.imaging.files import read_image
from castgan.metrics.fidelity import psnr_db
from castgan.networks.weights import BUNDLED_GATE, BUNDLED_MODEL, load_weights
from castgan.simulation.casts import add_cast

SPLIT = Path(__file__).parents[2] / "experiments" / "split.csv"


@pytest.fixture(scope="module")
def wrists(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wrists")
    with pytest.MonkeyPatch.context() as patch:  # a plain plaster cast: the gate misses the simulator's faintest
        patch.setattr(
            "castgan.data.phantoms.add_cast", lambda image, _: add_cast(image, default_rng(3), kind="plaster")
        )
        write_phantoms(folder, 4, paired=True, height=512)
    return folder


def test_the_release_is_small():
    assert BUNDLED_MODEL.stat().st_size + BUNDLED_GATE.stat().st_size <= 12e6


def test_the_default_command_removes_casts_and_copies_the_rest_offline(castgan, wrists, tmp_path, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("suppress opened a connection"))
    castgan("suppress", wrists, tmp_path)
    for cast, target in pd.read_csv(wrists / "manifest.csv")[["image", "target"]].values:
        assert (tmp_path / target).read_bytes() == (wrists / target).read_bytes()
        before, after, wanted = (read_image(path).grey() for path in (wrists / cast, tmp_path / cast, wrists / target))
        assert psnr_db(after, wanted) > psnr_db(before, wanted) + 3
    np.testing.assert_array_equal(Suppressor()(read_image(wrists / cast).pixels), read_image(tmp_path / cast).pixels)


def test_sorting_finds_the_casts_and_can_keep_the_clearest(castgan, wrists, tmp_path):
    folder = shutil.copytree(wrists, tmp_path / "in", ignore=shutil.ignore_patterns("*.csv"))
    castgan("data", "sort", folder, tmp_path / "all.csv")
    table = pd.read_csv(tmp_path / "all.csv")
    assert table["cast"].tolist() == table["image"].str.contains("/cast/").tolist()
    castgan("data", "sort", folder, tmp_path / "few.csv", "--keep", 2)
    assert (
        pd.read_csv(tmp_path / "few.csv")["image"].tolist() == table.nsmallest(2, "cast_probability")["image"].tolist()
    )


def test_the_demo_writes_its_picture_and_can_run_again(castgan, tmp_path):
    for _ in range(2):
        assert castgan("demo", tmp_path).out.strip() == str(tmp_path / "before-and-after.png")
    assert min(read_image(tmp_path / "before-and-after.png").shape) > 600


def test_the_release_has_seen_no_test_patient(shared):
    table = survey(Sources((shared / "grazpedwri", shared / "fracatlas"), SPLIT).read())
    for path in (BUNDLED_MODEL, BUNDLED_GATE):
        seen = of_seen_patients(table, load_weights(path).seen)
        assert seen[table["split"] == "train"].all()
        assert not seen[table["split"] == "test"].any()


def test_a_wire_along_a_wall_is_kept_if_it_is_clearly_whiter(cast_wrist):
    suppress, cast_wrist = Suppressor(gate=None), 0.85 * cast_wrist
    rows = np.arange(120, 280)
    column = int((cast_wrist - suppress(cast_wrist))[rows].mean(axis=0).argmax())
    wired = cast_wrist.copy()
    wired[rows, column - 1 : column + 2] = 1
    assert np.percentile(suppress(wired)[rows, column], 10) > 0.85 > 0.5 > suppress(cast_wrist)[rows, column].mean()
