"""Odd exports, limits and faults of the disk."""

import errno
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from PIL import Image
from skimage import data

from castgan import Suppressor
from castgan.imaging.files import read_image
from castgan.imaging.geometry import resize
from castgan.scoring.images import psnr_db


@pytest.fixture(scope="module")
def suppress():
    return Suppressor()


def test_inverted_and_bordered_images_get_the_plain_result(suppress, cast_wrist):
    plain, margins = suppress(cast_wrist), ((30, 60), (50, 20))
    assert psnr_db(plain, cast_wrist) < 30
    assert psnr_db(1 - suppress(1 - cast_wrist), plain) > 55
    for level in (0, 0.5, 1):
        bordered = np.pad(cast_wrist, margins, constant_values=level)
        wanted = np.pad(plain, margins, constant_values=level)
        for result in (suppress(bordered), 1 - suppress(1 - bordered)):
            assert 255 * np.abs(result - wanted)[30:-60, 50:-20].mean() < 5
            np.testing.assert_allclose(result[:25], level, atol=1e-6)


def test_a_tinted_film_and_a_dim_export_get_the_plain_result(suppress, cast_wrist):
    plain, tint = suppress(cast_wrist), np.float32([0.6, 0.85, 1])
    assert psnr_db(suppress(cast_wrist[..., None] * tint), plain[..., None] * tint) > 55
    assert psnr_db((suppress(0.4 + 0.2 * cast_wrist) - 0.4) / 0.2, plain) > 55


def test_two_views_and_a_turned_file_lose_their_casts(castgan, suppress, wrist, cast_wrist, tmp_path):
    plain_db = psnr_db(suppress(cast_wrist), wrist)
    assert psnr_db(suppress(np.hstack([cast_wrist, cast_wrist[:, ::-1]]))[:, : wrist.shape[1]], wrist) > plain_db - 1.5
    (exif := Image.Exif())[274] = 6
    Image.fromarray(np.rint(np.rot90(cast_wrist) * 255).astype(np.uint8)).save(
        tmp_path / "a.jpg", quality=98, exif=exif
    )
    castgan("suppress", tmp_path / "a.jpg", tmp_path / "b.jpg")
    assert psnr_db(read_image(tmp_path / "b.jpg").grey(), wrist) > plain_db - 1


def test_photographs_and_blanks_are_left_with_a_reason(castgan, tmp_path):
    (tmp_path / "in").mkdir()
    Image.fromarray(data.astronaut()).save(tmp_path / "in" / "colour.jpg")
    Image.new("L", (80, 60), 255).save(tmp_path / "in" / "blank.png")
    castgan("suppress", tmp_path / "in", tmp_path / "out", "--all")
    for name, status, reason in pd.read_csv(tmp_path / "out" / "castgan.csv").iloc[:, :3].values:
        assert (status, Path(name).stem in reason) == ("copied", True)
        assert (tmp_path / "out" / name).read_bytes() == (tmp_path / "in" / name).read_bytes()


def test_link_loops_fail_alone(castgan, cast_wrist, tmp_path):
    (folder := tmp_path / "in").mkdir()
    Image.fromarray((255 * cast_wrist).astype(np.uint8)).save(folder / "a.png")
    for name, target in {"up": folder, "self.png": folder / "self.png", "self": folder / "self"}.items():
        (folder / name).symlink_to(target)
    assert castgan("suppress", folder, tmp_path / "out", "--json", status=1).json == {
        "suppressed": 1,
        "failed": 1,
        "already_done": 0,
        "other_files": 1,
    }
    assert len(castgan("suppress", folder / "a.png", folder / "self", status=1).err.splitlines()) == 1


@pytest.mark.parametrize("fault", [errno.ENOSPC, errno.EROFS])
def test_a_disk_fault_gives_one_line_and_loses_nothing(castgan, pairs, brightener, tmp_path, monkeypatch, fault):
    command = "suppress", pairs / "cast", tmp_path, "--all", "--model", brightener()
    castgan(*command)
    before = {path: path.read_bytes() for path in tmp_path.glob("*.png")}

    def refuse(_):
        raise OSError(fault, os.strerror(fault))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", refuse)
        (line,) = castgan(*command, "--strength", 0.5, status=1).err.splitlines()
    assert os.strerror(fault) in line
    assert str(tmp_path) in line
    assert {path: path.read_bytes() for path in tmp_path.glob("*.p*")} == before
    assert castgan(*command, "--json").json["already_done"] == 12


def test_the_documented_onnx_use_agrees_at_any_size(castgan, cast_wrist, tmp_path):
    castgan("export", tmp_path / "castgan.onnx")
    session, exact = onnxruntime.InferenceSession(tmp_path / "castgan.onnx"), Suppressor(precision="float32").model
    for shape in [(33, 47), (512, 300), (701, 1203)]:
        grey = resize(cast_wrist, shape).clip(0, 1)
        assert (
            psnr_db(
                session.run(None, {"radiograph": grey[None, None]})[0][0, 0],
                exact.guess_in_view(grey).result.clip(0, 1),
            )
            > 70
        )

    page = (Path(__file__).parents[2] / "docs" / "python.md").read_text()
    Image.fromarray(np.rint(65535 * cast_wrist).astype(np.uint16)).save(tmp_path / "wrist.png")
    subprocess.run(
        [sys.executable, "-c", re.search(r"```python\n(.*?)```", page.partition("## ONNX")[2], re.DOTALL)[1]],
        cwd=tmp_path,
        check=True,
    )
    assert psnr_db(read_image(tmp_path / "suppressed.png").grey(), exact.translate(cast_wrist)) > 50
