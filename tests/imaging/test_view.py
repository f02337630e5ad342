import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from castgan import standard_view
from castgan.imaging.field import find_field


@pytest.fixture(scope="module")
def picture(cast_wrist):
    """A radiograph whose field is all of it: the phantom's own collimation is cut away."""
    return np.ascontiguousarray(cast_wrist[30:-30, 25:-25])


def field_mask(field, shape):
    mask = np.zeros(shape, bool)
    mask[field.box] = field.mask(mask[field.box].shape)
    return mask


@given(offset=st.floats(0, 0.6), gain=st.floats(0.02, 0.4))
def test_no_offset_or_scale_changes_the_view(cast_wrist, offset, gain):
    np.testing.assert_allclose(
        standard_view(offset + gain * cast_wrist).grey, standard_view(cast_wrist).grey, atol=2e-3
    )


@given(
    level=st.sampled_from([0, 0.3, 0.55, 0.8, 1]),
    noise=st.sampled_from([0, 0.008]),
    degrees=st.floats(-15, 15),
    margins=st.tuples(*[st.integers(50, 150)] * 4),
)
def test_a_border_of_any_grey_and_tilt_is_left_out(picture, level, noise, degrees, margins):
    left, top, right, bottom = margins
    size = left + picture.shape[1] + right, top + picture.shape[0] + bottom
    move = cv2.getRotationMatrix2D((picture.shape[1] / 2, picture.shape[0] / 2), degrees, 1)
    move[:, 2] += left, top
    inside = cv2.warpAffine(np.ones_like(picture), move, size, flags=cv2.INTER_NEAREST) > 0
    border = np.random.default_rng(0).normal(level, noise, inside.shape).clip(0, 1)
    bordered = np.where(inside, cv2.warpAffine(picture, move, size, borderMode=cv2.BORDER_REPLICATE), border)
    view, plain = standard_view(bordered), standard_view(picture)
    found = field_mask(view.field, inside.shape)
    assert (found & ~inside).sum() < 0.08 * inside.sum()
    assert found[inside & (bordered > 0.3)].mean() > 0.96
    assert (view.black, view.white) == pytest.approx((plain.black, plain.white), abs=0.03)


@pytest.mark.parametrize("radius", [120, 170])
def test_a_round_field_is_found_even_if_it_is_clipped(picture, radius):
    rows, columns = np.indices((300, 300)) - 150
    inside = np.hypot(rows, columns) < radius
    found = field_mask(find_field(np.where(inside, cv2.resize(picture, (300, 300)), np.float32(0.9))), inside.shape)
    assert (found & inside).sum() / (found | inside).sum() > 0.9


def test_air_beside_a_straight_wall_is_no_border():
    random = np.random.default_rng(0)
    grey = (0.1 + 0.1 * np.linspace(0, 1, 200) ** 2 + random.normal(0, 0.003, (300, 200))).astype(np.float32)
    grey[:, 60:140] += 0.3 + 0.1 * np.sin(np.arange(300) / 9)[:, None]
    assert field_mask(find_field(grey), grey.shape)[:, 60:140].all()


@pytest.mark.parametrize("dimmed", [1, 1 / 16])
@pytest.mark.parametrize("text", ["L", "DOE JANE 2024"])
def test_burned_in_text_does_not_move_the_scale(picture, dimmed, text):
    letters = cv2.putText(np.zeros(picture.shape, np.uint8), text, (8, 40), 0, 0.6, 255, 2) / np.float32(255)
    plain, marked = standard_view(dimmed * picture), standard_view(dimmed * picture * (1 - letters) + letters)
    assert (marked.black, marked.white) == pytest.approx((plain.black, plain.white), abs=0.01 * dimmed)


@pytest.mark.parametrize("value", [0, 1])
def test_hidden_pixels_neither_move_the_scale_nor_change(picture, value):
    grey, exposed = 0.4 + picture / 20, np.ones(picture.shape, bool)
    exposed[100:160, 150:] = False
    plain, view = standard_view(grey), standard_view(np.where(exposed, grey, value), exposed=exposed)
    assert (view.black, view.white) == pytest.approx((plain.black, plain.white), abs=0.001)
    assert not view.change_for(np.full(view.grey.shape, 0.5))[~exposed].any()


def test_a_label_far_above_the_values_is_left_alone(picture):
    labelled = picture / 16
    labelled[10:70, 10:100] = 1
    plain, view = standard_view(picture / 16), standard_view(labelled)
    assert (view.black, view.white) == pytest.approx((plain.black, plain.white), abs=0.001)
    assert not view.change_for(np.zeros(view.grey.shape))[10:70, 10:100].any()


def test_a_line_of_text_on_a_surround_is_no_part_of_the_field(picture):
    page = cv2.putText(np.zeros((540, 427), np.uint8), "DOE^JANE 01.02.2024 WRIST AP", (20, 40), 0, 0.6, 255, 2)
    assert find_field(np.pad(picture, 100) + page / np.float32(255)).box[0].start > 90


def test_an_inverted_image_has_the_same_view_and_the_opposite_change(cast_wrist):
    plain, inverted = standard_view(cast_wrist), standard_view(1 - cast_wrist, is_inverted=True)
    np.testing.assert_allclose(inverted.grey, plain.grey, atol=1e-4)
    np.testing.assert_allclose(inverted.change_for(0.5 * plain.grey), -plain.change_for(0.5 * plain.grey), atol=1e-4)


@given(shape=st.tuples(st.integers(1, 80), st.integers(1, 700)), levels=st.sampled_from([1, 2, 256]))
def test_any_image_has_a_view_that_restores_it(shape, levels):
    grey = (np.random.default_rng(0).integers(levels, size=shape) / levels).astype(np.float32)
    view = standard_view(grey)
    assert np.isfinite(view.grey).all()
    np.testing.assert_array_equal(view.restore(view.grey), grey)
