"""The Python interface gives what the command gives."""

import re
from pathlib import Path

import albumentations
import numpy as np
import pydicom
import pytest
import torch
from PIL import Image
from pydicom import Dataset, uid
from torch.utils.data import DataLoader
from torchvision import tv_tensors
from torchvision.transforms import v2

from castgan import RandomCast, Suppressor, add_cast
from castgan.errors import ImageError

DOCS = Path(__file__).parents[2] / "docs" / "python.md"


def dataset_of(grey, photometric="MONOCHROME2"):
    dataset = Dataset()
    dataset.SOPClassUID = uid.ComputedRadiographyImageStorage
    stored = np.rint(4095 * (grey if photometric == "MONOCHROME2" else 1 - grey)).astype(np.uint16)
    dataset.set_pixel_data(stored, photometric, 12)
    return dataset


@pytest.fixture
def brighten(brightener):
    return Suppressor(brightener(), gate=None)


@pytest.mark.parametrize("photometric", ["MONOCHROME1", "MONOCHROME2"])
def test_a_dataset_a_path_and_the_command_agree(castgan, cast_wrist, tmp_path, photometric):
    dataset, suppress = dataset_of(cast_wrist, photometric), Suppressor()
    dataset.save_as(tmp_path / "in.dcm", enforce_file_format=True)
    castgan("suppress", tmp_path / "in.dcm", tmp_path / "out.dcm")
    written, before = pydicom.dcmread(tmp_path / "out.dcm"), dataset.pixel_array.copy()
    assert suppress(dataset) == written
    for result in map(suppress.run, (dataset, tmp_path / "in.dcm", str(tmp_path / "in.dcm"))):
        np.testing.assert_array_equal(result.pixels, written.pixel_array)
    assert (result.status, result.cast_probability > 0.85, result.removed.dtype) == ("suppressed", True, np.float32)
    brighter = 1 if photometric == "MONOCHROME2" else -1
    np.testing.assert_allclose(result.removed, brighter * (before - result.pixels.astype(int)) / 4095, atol=1e-3)
    np.testing.assert_array_equal(dataset.pixel_array, before)
    del dataset.file_meta  # as from the network
    np.testing.assert_array_equal(suppress(dataset).pixel_array, written.pixel_array)


LAYOUTS = {
    "one": lambda a, _: a,
    "channels first": lambda a, _: np.stack([a] * 3),
    "one channel first": lambda a, _: a[None],
    "three greys": lambda a, b: np.stack([a, b, a[::-1]]),
    "batch": lambda a, b: np.stack([a, b])[:, None],
    "batch, channels last": lambda a, b: np.stack([a, b])[..., None].repeat(3, axis=3),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("kind", [np.asarray, torch.tensor, lambda x: torch.tensor(x).bfloat16().requires_grad_()])
def test_the_same_kind_comes_back(brighten, wrist, layout, kind):
    source = kind(LAYOUTS[layout](0.8 * wrist, 0.5 * wrist[:, ::-1]).copy())
    result = brighten(source)
    assert (type(result), result.shape, result.dtype) == (type(source), source.shape, source.dtype)
    assert abs(result - source - 0.1).max() < 0.005


def test_lists_pictures_and_floats_a_hair_over(brighten, wrist):
    picture, over = Image.fromarray(np.uint8(200 * wrist)), 1.001 * wrist / wrist.max() - 1e-4
    first, second = brighten([picture, over])
    assert np.median(np.asarray(first, int) - picture) == pytest.approx(25.5, abs=0.5)
    assert np.median(second - over) == pytest.approx(0.1, abs=1e-3)


def test_a_wrong_source_is_told_the_right_ones(brighten):
    for source, advice in (("a.png", r"use run\(path\)"), (None, "pydicom Dataset")):
        with pytest.raises(ImageError, match=advice):
            brighten(source)
    with pytest.raises(ImageError, match="one image"):
        brighten.run(np.zeros((2, 1, 8, 8)))


def test_add_cast_is_seeded_and_moves_nothing(wrist):
    pixels = np.uint16(4095 * wrist)
    cast = add_cast(pixels, seed=1)
    assert (cast.dtype, cast.max() < 4096) == (np.uint16, True)
    assert np.array_equal(cast, add_cast(pixels, seed=1))
    assert not np.array_equal(cast, add_cast(pixels, seed=2))
    fine = [np.diff(each.astype(float), axis=1) for each in (pixels, cast)]
    assert np.argmax([(fine[0] * np.roll(fine[1], shift, 1)).sum() for shift in range(-3, 4)]) == 3
    assert not add_cast(np.zeros((64, 64), np.uint8)).any()


def test_the_transform_leaves_boxes_alone_and_differs_between_workers(wrist):
    steps = [RandomCast(p=1), albumentations.NoOp()]
    steps = albumentations.Compose(steps, bbox_params=albumentations.BboxParams("yolo"), seed=0)
    sample = steps(image=wrist, bboxes=[[0.5, 0.5, 0.25, 0.125]])
    np.testing.assert_allclose(sample["bboxes"], [[0.5, 0.5, 0.25, 0.125]])
    assert np.abs(sample["image"] - wrist).max() > 0.05

    image, boxes = tv_tensors.Image(wrist), torch.tensor([[1, 2, 3, 4]])
    cast, same = v2.Compose([RandomCast(p=1)])(image, boxes)
    assert (type(cast), same is boxes, torch.equal(cast, image)) == (tv_tensors.Image, True, False)
    assert RandomCast(p=0)(image) is image
    loader = DataLoader([wrist] * 2, None, num_workers=2, collate_fn=RandomCast(p=1))
    assert not np.array_equal(*loader)


def test_every_example_in_the_docs_runs(cast_wrist, tmp_path, monkeypatch):
    """The last one, of ONNX, runs among the exports' tests."""
    monkeypatch.chdir(tmp_path)
    Image.fromarray(np.uint8(255 * cast_wrist)).save("wrist.png")
    dataset_of(cast_wrist).save_as("wrist.dcm", enforce_file_format=True)
    names = {}
    for example in re.findall(r"```python\n(.*?)```", DOCS.read_text().partition("## ONNX")[0], re.DOTALL):
        exec(example, names)
    assert names["derived"].ImageType[0] == "DERIVED"
    assert names["for_reading"]["image"].meta["filename_or_obj"] == "wrist.png"
    assert names["for_reading"]["image"].shape == (1, *cast_wrist.shape)
    assert np.abs(np.asarray(names["for_reading"]["image"][0]) - cast_wrist / cast_wrist.max()).max() > 0.2
