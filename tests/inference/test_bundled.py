import shutil
import socket
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from castgan import Suppressor
from castgan.bundled import BUNDLED_GATE, BUNDLED_MODEL
from castgan.imaging.files import read_image
from castgan.manifests.phantoms import write_phantoms
from castgan.manifests.rows import of_seen_patients, survey
from castgan.manifests.sources import Sources
from castgan.networks.weights import load_weights
from castgan.scoring.images import psnr_db
from castgan.studies.safety.structure import largest_loss

SPLIT = Path(__file__).parents[2] / "experiments" / "split.csv"


@pytest.fixture(scope="module")
def wrists(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wrists")
    write_phantoms(folder, 12, paired=True, height=512)
    return folder


def test_the_release_is_small():
    assert BUNDLED_MODEL.stat().st_size + BUNDLED_GATE.stat().st_size <= 25e6


def test_the_default_command_removes_casts_and_copies_the_rest_offline(castgan, wrists, tmp_path, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("suppress opened a connection"))
    castgan("suppress", wrists, tmp_path)
    statuses = pd.read_csv(tmp_path / "castgan.csv", index_col="image")["status"]
    assert (statuses == "suppressed").sum() >= 10
    for cast, target in pd.read_csv(wrists / "manifest.csv")[["image", "target"]].values:
        assert (statuses[target], (tmp_path / target).read_bytes()) == ("copied", (wrists / target).read_bytes())
        if statuses[cast] != "suppressed":
            assert (statuses[cast], (tmp_path / cast).read_bytes()) == ("declined", (wrists / cast).read_bytes())
            continue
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
    sources = tuple(shared / name for name in ("grazpedwri", "fracatlas", "fracatlas-rest", "multan"))
    table = survey(Sources(sources, SPLIT).read().query("cast != ''"))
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


def test_all_skips_the_gate_but_not_the_check(castgan, wrists, tmp_path):
    assert castgan("suppress", wrists / "clean", tmp_path, "--all").out == "12 declined\n"
    assert all((tmp_path / path.name).read_bytes() == path.read_bytes() for path in (wrists / "clean").iterdir())


@pytest.mark.parametrize("crushed", [0.3, 0.45, 0.6])
def test_a_baked_in_window_loses_no_bone(wrist, cast_wrist, crushed):
    dim_hand = cast_wrist * np.linspace(0.6, 1, len(wrist), dtype=np.float32)[:, None]
    windowed = ((dim_hand / dim_hand.max() - crushed) / (0.9 - crushed)).clip(0, 1)
    assert largest_loss(windowed, Suppressor(gate=None)(windowed), wrist, wrist > 0.4) < 0.02


def test_weights_that_start_from_the_bundled_ones_keep_its_view_and_check(castgan, unpaired, tmp_path):
    flags = "--data", unpaired, "--steps", 1, "--crop", 64, "--simulated-share", 1, "--adversarial-weight", 0
    command = "train", "pix2pix", "--init", "bundled", *flags, "--validation-images", 1
    castgan(*command, "--out", tmp_path / "run")
    weights = load_weights(tmp_path / "run")
    assert (weights.view, weights.is_checked) == ("standard", True)
    assert "view must stay" in castgan(*command, "--view", "shown", "--out", tmp_path / "other", status=2).err


def test_real_trunks_are_never_changed(shared):
    table = Sources((shared / "fracatlas-rest",), SPLIT).read().query("split == 'val' and body_part == 'hip'")
    suppress = Suppressor(gate=None)
    assert {suppress.treat(read_image(Path(path))).status for path in table["image"]} == {"declined"}
