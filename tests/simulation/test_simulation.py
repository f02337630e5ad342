from typing import get_args
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.registration import phase_cross_correlation

from castgan.errors import ImageError
from castgan.imaging.geometry import resize
from castgan.simulation import textures
from castgan.simulation.bones import bare_bone_likelihood
from castgan.simulation.casts import add_cast, attenuation
from castgan.simulation.fields import blur, noise, noise_at
from castgan.simulation.limb import RADIUS_MM, find_limb
from castgan.simulation.settings import DEFAULT
from castgan.simulation.shells import Kind
from castgan.simulation.surface import Surface


def rod(angle_degrees, side, radius):
    """A straight limb, each pixel's distance from its axis in radii, and its distance from the middle."""
    y, x = np.indices((side, side)) / side - 0.5
    angle = np.radians(angle_degrees)
    across = np.abs(x * np.cos(angle) + y * np.sin(angle)) / radius
    return (0.1 + 0.3 * (across < 1) + 0.2 * (across < 0.3)).astype(np.float32), across, np.hypot(x, y)


@pytest.mark.parametrize(("angle", "side", "radius"), [(0, 300, 0.2), (90, 900, 0.06), (35, 200, 0.12)])
def test_the_wall_is_densest_and_follows_the_limb(angle, side, radius):
    image, across, from_middle = rod(angle, side, radius)
    limb = find_limb(image).resized(image.shape)
    assert limb.px_per_mm * RADIUS_MM == pytest.approx(radius * side, rel=0.2)
    mean = np.mean([attenuation(np.random.default_rng(seed), limb, "plaster") for seed in range(6)], axis=0)
    inside, wall, air = (
        mean[(low <= across) & (across < high) & (from_middle < 2.5 * radius)].mean()
        for low, high in [(0, 0.5), (1, 1.2), (2.3, 9)]
    )
    assert wall > 1.5 * inside > 0.1
    assert air < 1e-3


@pytest.mark.parametrize("kind", get_args(Kind))
def test_the_anatomy_does_not_move(wrist, kind):
    cast = add_cast(wrist, np.random.default_rng(1), kind=kind)
    assert np.abs(cast - wrist).mean() > 0.005
    shift, *_ = phase_cross_correlation(
        *(image - blur(image, 2) for image in (wrist, cast)), upsample_factor=20, normalization=None
    )
    assert np.abs(shift).max() <= 0.1


@given(seed=st.integers(0, 10**6), shape=st.tuples(st.integers(24, 200), st.integers(24, 200)))
def test_any_seed_and_size_gives_an_image(wrist, seed, shape):
    image, random = resize(wrist, shape).clip(0, 1), np.random.default_rng(seed)
    limb = find_limb(image).resized(shape)
    cast = add_cast(DEFAULT.findings.add(image, bare_bone_likelihood(image, limb), limb, random), random, limb)
    assert (cast.shape, cast.dtype) == (shape, np.float32)
    assert 0 <= cast.min() <= cast.max() <= 1


@pytest.mark.parametrize("grey", [0, 0.5, 1])
def test_a_blank_image_has_no_limb(grey):
    with pytest.raises(ImageError, match="no limb"):
        find_limb(np.full((100, 80), grey, np.float32))


def test_fractures_are_drawn_in_bone():
    image, across, _ = rod(0, 300, 0.2)
    limb = find_limb(image).resized(image.shape)
    bone, random = bare_bone_likelihood(image, limb), np.random.default_rng(0)
    drawn = sum(np.abs(DEFAULT.findings.fractures.add(image, bone, limb, random, 1) - image) for _ in range(20))
    assert drawn[across < 0.6].sum() > 0.85 * drawn.sum() > 0


def test_noise_has_unit_variance_far_from_the_origin():
    random, (y, x) = np.random.default_rng(0), np.indices((200, 200), np.float32)
    far = noise_at(random, x / 2 + 5000, y / 2 - 5000)
    for field in (far, noise(random, (200, 200), 3), noise(random, (600, 600), 30)):
        assert field.std(axis=0).mean() == pytest.approx(0.9, abs=0.2)
        assert field.std(axis=1).mean() == pytest.approx(0.9, abs=0.2)


@given(st.integers(0, 2**32), st.sampled_from([120, 240, 480]))
def test_folds_drawn_near_themselves_are_those_drawn_everywhere(wrist, seed, side):
    limb, folds = find_limb(wrist).resized((side, side * 2 // 3)), textures.Folds(per_100_mm=(5,))
    near = folds.draw(Surface.of(limb, np.random.default_rng(seed)))
    with mock.patch.object(textures, "box_around", lambda _: np.s_[:, :]):
        everywhere = folds.draw(Surface.of(limb, np.random.default_rng(seed)))
    np.testing.assert_allclose(near, everywhere, atol=0.01)
