import shutil

import cv2
import numpy as np
import pandas as pd
import pytest
import torch
from filelock import FileLock
from PIL import Image

from castgan import Suppressor
from castgan.errors import CastganError, ImageError
from castgan.imaging.files import read_image
from castgan.inference import mirror
from castgan.inference.content import treated
from castgan.pipeline import THREADS, overlapped

NAMES = ["=1+1.png", "a.PNG", "c.jpg", "sub folder/é.tif"]


@pytest.fixture
def folder(tmp_path):
    random = np.random.default_rng(0)
    for name, white in zip(NAMES, [255, 65535, 255, 4095], strict=True):
        (tmp_path / "in" / name).parent.mkdir(exist_ok=True, parents=True)
        pixels = random.integers(0.3 * white, 0.8 * white, (150, 90), np.uint8 if white == 255 else np.uint16)
        Image.fromarray(pixels).save(tmp_path / "in" / name)
    (tmp_path / "in" / "Thumbs.db").write_text("not an image")
    return tmp_path / "in"


@pytest.fixture
def suppress(castgan, folder, brightener, tmp_path):
    model = brightener()

    def run(*flags, model=model, source=folder, out=tmp_path / "out", status=0):
        return castgan("suppress", source, out, "--model", model, "--all", "--json", *flags, status=status)

    return run


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def added(tmp_path, name):
    return read_image(tmp_path / "out" / name).grey() - read_image(tmp_path / "in" / name).grey()


def test_out_mirrors_in_and_keeps_detail_finer_than_the_network(suppress, folder, tmp_path):
    before = contents(folder)
    assert suppress().json == {"suppressed": 4, "already_done": 0, "other_files": 1}
    assert contents(folder) == before
    for name in NAMES:
        with Image.open(folder / name) as source, Image.open(tmp_path / "out" / name) as result:
            assert (result.format, result.mode, result.size) == (source.format, source.mode, source.size)
        np.testing.assert_allclose(added(tmp_path, name), 0.1, atol=0.012)
    assert pd.read_csv(tmp_path / "out" / "castgan.csv")["image"].tolist() == ["'=1+1.png", *NAMES[1:]]


def test_a_second_run_redoes_only_what_is_stale(suppress, folder, brightener, tmp_path):
    suppress()
    assert suppress().json["already_done"] == 4
    shutil.copy(folder / "=1+1.png", folder / "a.PNG")
    (tmp_path / "out" / "c.jpg").unlink()
    assert suppress().json["already_done"] == 2
    assert suppress(model=brightener(0.2)).json["already_done"] == 0
    np.testing.assert_allclose(added(tmp_path, "a.PNG"), 0.2, atol=0.003)
    assert suppress("--strength", 0.25, model=brightener(0.2)).json["already_done"] == 0
    np.testing.assert_allclose(added(tmp_path, "a.PNG"), 0.05, atol=0.003)


def test_a_damaged_image_is_named_and_loses_its_old_result(suppress, folder, tmp_path):
    suppress()
    (folder / "c.jpg").write_bytes((folder / "c.jpg").read_bytes()[:2000])
    (folder / "a.PNG").unlink()
    result = suppress(status=1)
    assert "c.jpg: damaged or truncated" in result.err
    assert not (tmp_path / "out" / "c.jpg").exists()
    statuses = pd.read_csv(tmp_path / "out" / "castgan.csv", index_col="image")["status"]
    assert statuses[NAMES[1:]].tolist() == ["earlier run", "failed", "suppressed"]


def test_a_file_that_castgan_did_not_write_is_kept(suppress, tmp_path):
    suppress()
    (tmp_path / "out" / "a.PNG").write_text("my annotations")
    assert "--overwrite" in suppress(status=1).err
    assert (tmp_path / "out" / "a.PNG").read_text() == "my annotations"
    suppress("--overwrite")
    np.testing.assert_allclose(added(tmp_path, "a.PNG"), 0.1, atol=0.001)


def test_inputs_are_never_overwritten(suppress, folder, tmp_path):
    (tmp_path / "link").symlink_to(folder)
    before = contents(folder)
    file = folder / "a.PNG"
    for source, out in [
        (folder, folder),
        (folder, tmp_path / "link"),
        (folder, folder / "sub folder"),
        (file, file),
        (file, folder),
    ]:
        assert "choose another OUT" in suppress("--overwrite", source=source, out=out, status=2).err
    assert contents(folder) == before


def test_results_inside_in_are_not_taken_for_inputs(suppress, folder):
    assert [suppress(out=folder / "results").json["suppressed"] for _ in range(2)] == [4, 4]


def test_one_file_equals_its_result_in_a_folder(suppress, folder, brightener, tmp_path):
    suppress()
    one = {"source": folder / "a.PNG", "out": tmp_path / "one.png"}
    suppress(**one)
    assert "--overwrite" in suppress(**one, model=brightener(0.2), status=2).err
    assert (tmp_path / "one.png").read_bytes() == (tmp_path / "out" / "a.PNG").read_bytes()


def test_an_interrupted_run_loses_nothing(suppress, tmp_path, monkeypatch):
    write = mirror.runs.write_bytes

    def full_disk(path, content):
        if path.name == "c.jpg":
            raise OSError(28, "No space left on device")
        write(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(mirror.runs, "write_bytes", full_disk)
        assert "No space left" in suppress(status=1).err
    assert suppress().json["already_done"] == 3


def test_two_runs_cannot_share_a_folder(suppress, tmp_path):
    with FileLock(tmp_path / "out" / ".castgan.lock"):
        assert "another castgan" in suppress(status=2).err


def test_a_manifest_chooses_the_images(castgan, unpaired, brightener, tmp_path):
    castgan("suppress", unpaired, tmp_path / "out", "--model", brightener(), "--data", unpaired / "manifest.csv")
    for image, has_cast in pd.read_csv(unpaired / "manifest.csv")[["image", "cast"]].values:
        assert ((tmp_path / "out" / image).read_bytes() != (unpaired / image).read_bytes()) == has_cast


def test_the_pipeline_holds_a_fixed_number_of_images():
    started = []
    for item, result in overlapped(range(200), lambda item: started.append(item) or item, lambda item: -item, str):
        assert result == str(-item)
        assert len(started) <= item + 2 * THREADS + 2


@pytest.mark.parametrize(("dtype", "white"), [(np.uint8, 255), (np.uint16, 65535), (np.int16, 4095), (np.float64, 1)])
@pytest.mark.parametrize("shape", [(70, 30), (1, 500), (40, 50, 1), (40, 50, 3)])
def test_arrays_keep_their_shape_and_type(brightener, dtype, white, shape):
    pixels = np.full(shape, 0.3 * white, dtype)
    pixels[:, 12:16] = 0.6 * white
    result = Suppressor(brightener(), gate=None)(pixels)
    assert (result.shape, result.dtype) == (shape, dtype)
    np.testing.assert_allclose(result / white, pixels / white + 0.1, atol=0.004)


@pytest.mark.parametrize(
    "pixels", [np.full((8, 8), 200.0), np.full((8, 8), np.nan), np.zeros(8), np.zeros((2, 8, 8, 8))]
)
def test_ambiguous_arrays_are_refused(brightener, pixels):
    with pytest.raises(ImageError):
        Suppressor(brightener(), gate=None)(pixels)


def test_broken_weights_give_no_picture(brightener, wrist):
    with pytest.raises(CastganError, match="not finite"):
        Suppressor(brightener(float("nan")), gate=None)(wrist)


def test_an_earlier_run_inside_in_is_not_read(suppress, folder):
    suppress(out=folder / "first")
    assert suppress(out=folder / "second").json["suppressed"] == 4
    assert not (folder / "second" / "first").exists()


def test_the_longest_name_is_written(suppress, folder, tmp_path):
    (folder / "a.PNG").rename(folder / (name := "é" * 125 + "a.png"))
    assert suppress().json["suppressed"] == 4
    np.testing.assert_allclose(added(tmp_path, name), 0.1, atol=0.001)


def test_a_file_where_a_folder_must_go_fails_alone(suppress, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "sub folder").write_text("mine")
    assert suppress(status=1).json.items() >= {"suppressed": 3, "failed": 1}.items()


@pytest.mark.parametrize("allocate", [np.ones, torch.ones, lambda count: cv2.resize(np.ones((2, 2)), (2**28, 2**28))])
def test_running_out_of_memory_fails_one_image_and_keeps_its_result(suppress, tmp_path, monkeypatch, allocate):
    suppress()
    decode = mirror.decode
    monkeypatch.setattr(mirror, "decode", lambda content: allocate(2**58) if b"JFIF" in content else decode(content))
    result = suppress("--strength", 0.5, status=1)
    assert result.json.items() >= {"suppressed": 3, "failed": 1}.items()
    assert "c.jpg: there is not enough memory" in result.err
    assert (tmp_path / "out" / "c.jpg").exists()


def test_other_weights_see_the_image_as_shown_and_are_not_checked(brightener, wrist):
    dim = 0.3 * wrist
    np.testing.assert_allclose(Suppressor(brightener(), gate=None)(dim), dim + 0.1, atol=1e-5)


def test_bytes_from_any_source_give_what_a_folder_gives(suppress, folder, brightener, tmp_path):
    suppress()
    suppressor = Suppressor(brightener(), gate=None)
    for name in NAMES:
        outcome, output = treated((folder / name).read_bytes(), suppressor.treat, suppressor.recipe)
        assert (outcome.status, output) == ("suppressed", (tmp_path / "out" / name).read_bytes())


def test_a_fault_in_castgan_fails_one_image_and_quotes_nothing(suppress, monkeypatch):
    decode = mirror.decode
    monkeypatch.setattr(mirror, "decode", lambda content: int("Doe^Jane") if b"JFIF" in content else decode(content))
    result = suppress(status=1)
    assert (result.json["suppressed"], "fault in castgan" in result.err, "Doe" in result.err) == (3, True, False)
