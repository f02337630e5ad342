"""Where a wall is spared, on drawn walls with a planted wire or speck."""

import pytest
import torch

from castgan.networks.generators.caution import spared_share

WALL, BONE = slice(40, 52), slice(120, 150)


def scene(wall_grey=0.9):
    """The image, its result, where that is fill, and the guard's map of metal."""
    result, wall = torch.full((1, 1, 320, 192), 0.1), torch.zeros(1, 1, 320, 192)
    result[..., BONE], wall[..., WALL] = 0.7, 1
    return torch.where(wall > 0, wall_grey, result), result, wall, torch.zeros_like(wall)


def test_a_plain_wall_goes_whole():
    assert spared_share(*scene()).max() == 0


@pytest.mark.parametrize("planted", ["speck", "possible wire"])
def test_a_long_stretch_of_wall_stays_and_fades_out(planted):
    image, result, wall, metal = scene()
    (result if planted == "speck" else metal)[..., 158:162, 44:48] = 0.9 if planted == "speck" else 0.5
    spared = spared_share(image, result, wall, metal)[0, 0]
    along_wall = spared[:, 46]
    assert along_wall[158:162].min() > 0.9
    assert 48 <= (along_wall > 0.5).sum() <= 100
    assert along_wall.diff().abs().max() < 0.03
    assert spared[:, BONE].max() == 0


@pytest.mark.parametrize(("wall_grey", "spared"), [(0.6, 1), (0.9, 0)])
def test_a_faint_hint_of_metal_counts_only_where_it_is_whiter_than_the_walls(wall_grey, spared):
    image, result, wall, metal = scene(wall_grey)
    image[..., 140:180, 44:48], metal[..., 140:180, 44:48] = 0.9, 0.05
    assert spared_share(image, result, wall, metal).max() == pytest.approx(spared, abs=0.01)


def test_a_dim_wall_is_no_wire():
    image, result, wall, metal = scene(wall_grey=0.6)
    assert spared_share(image, result, wall, metal + 0.5).max() == 0


def test_a_bone_that_touches_a_wall_is_no_speck():
    image, result, wall, metal = scene()
    image[..., 52:82] = result[..., 52:82] = 0.7
    assert spared_share(image, result, wall, metal).max() == 0
