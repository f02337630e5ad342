import numpy as np
import pytest
import torch
from skimage import data, metrics

from castgan.scoring.images import GAIN_AND_OFFSET, baselines, fidelity
from castgan.scoring.perceptual import Lpips
from castgan.simulation.fields import blur
from castgan.studies.safety.drawings import dark_line
from castgan.studies.safety.structure import detail_kept, new_dark_lines


def test_closed_forms():
    target = np.full((20, 20), 0.4)
    scores = fidelity(target + 10 / 255, target)
    luminance = (2 * 0.4 * (0.4 + 10 / 255) + 0.01**2) / (0.4**2 + (0.4 + 10 / 255) ** 2 + 0.01**2)
    assert scores == pytest.approx({"mse": 100, "psnr": 20 * np.log10(25.5), "ssim": luminance})


@pytest.mark.parametrize("picture", ["gravel", "camera", "moon"])
def test_scores_are_scikit_images_on_real_texture(picture):
    target = getattr(data, picture)().astype(np.float32) / 255
    image = (0.9 * blur(target, 1) + np.random.default_rng(0).normal(0, 0.02, target.shape)).astype(np.float32)
    scores = fidelity(image, target)
    assert scores["ssim"] == pytest.approx(metrics.structural_similarity(image, target, data_range=1), abs=1e-5)
    assert scores["psnr"] == pytest.approx(metrics.peak_signal_noise_ratio(target, image, data_range=1), abs=1e-4)


def test_a_gain_and_an_offset_are_undone(wrist):
    np.testing.assert_allclose(baselines(0.5 * wrist + 0.2, wrist)[GAIN_AND_OFFSET], wrist, atol=1e-5)


def test_lpips_grows_with_blur(wrist):
    lpips, crop = Lpips(None, torch.device("cpu")), wrist[150:246, 60:156]
    same, slight, heavy = (lpips(image, crop) for image in (crop, blur(crop, 0.7), blur(crop, 3)))
    assert same == 0 < slight < heavy
    assert lpips.network.net.slice1[0].weight.flatten()[0].item() == pytest.approx(-0.5537, abs=1e-4)  # torchvision's


def test_detail_kept_is_the_share_of_contrast(wrist):
    noise = np.random.default_rng(0).normal(0, 0.01, wrist.shape).astype(np.float32)
    assert detail_kept(0.7 * wrist + 0.1 + noise, wrist, np.ones(wrist.shape, bool)) == pytest.approx(0.7, abs=0.02)


def test_only_new_dark_lines_are_counted():
    random, everywhere = np.random.default_rng(0), np.ones((1024, 300), bool)
    target = dark_line(random.normal(0.5, 0.005, everywhere.shape).astype(np.float32), (100, 150), random)
    invented = dark_line(dark_line(target, (400, 150), random), (700, 150), random)
    assert [new_dark_lines(image, target, everywhere) for image in (target, invented)] == [0, 2]
