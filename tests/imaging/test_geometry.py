import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from castgan.imaging.geometry import Placement

FITS = st.sampled_from(["pad", "stretch", "tight"])


@given(st.tuples(st.integers(1, 700), st.integers(1, 700)), FITS)
def test_padding_never_leaks_into_the_image(shape, fit):
    placement = Placement(shape, 128, fit)
    restored = placement.restore(placement.place(np.full(shape, 0.7, np.float32)))
    assert restored.shape == shape
    np.testing.assert_allclose(restored, 0.7, atol=2e-3)


@given(st.tuples(st.integers(60, 500), st.integers(60, 500)), FITS)
def test_nothing_moves_on_the_way_there_and_back(shape, fit):
    rows, columns = np.indices(shape, np.float32)
    blob = np.exp(-(((rows / shape[0] - 0.4) * 8) ** 2) - ((columns / shape[1] - 0.6) * 8) ** 2)
    placement = Placement(shape, 256, fit)
    np.testing.assert_allclose(placement.restore(placement.place(blob)), blob, atol=0.02)


def test_padding_is_black_and_keeps_proportions():
    canvas = Placement((200, 100), 64).place(np.ones((200, 100), np.float32))
    np.testing.assert_allclose(canvas, np.pad(np.ones((64, 32)), ((0, 0), (16, 16))), atol=1e-6)
