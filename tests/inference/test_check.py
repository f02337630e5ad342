"""The check, on results with planted faults and with maps that are known to be right."""

import numpy as np
import pytest

from castgan.inference.check import check
from castgan.simulation.fields import blur
from castgan.studies.safety.structure import largest_loss

ROWS, COLUMNS = np.indices((400, 300))
BONE = (np.abs(COLUMNS - 85) < 9) | (np.abs(COLUMNS - 125) < 7)
WALLS = np.abs(np.abs(COLUMNS - 105) - 60) < 5
NEIGHBOUR = np.abs(COLUMNS - 260) < 15
BARE = blur((0.1 + 0.3 * BONE + 0.4 * NEIGHBOUR).astype(np.float32), 1)
CAST = BARE + blur(0.4 * WALLS.astype(np.float32), 1)
MAPS = np.stack([np.abs(COLUMNS - 105) < 66, BONE]).astype(np.float32)[:, ::4, ::4]


def test_a_good_result_passes_whole():
    verdict = check(CAST, BARE, MAPS)
    assert not verdict.objection
    np.testing.assert_allclose(verdict.result, BARE, atol=1e-6)


@pytest.mark.parametrize("rows", [400, 40])
def test_erased_bone_is_declined_and_measured(rows):
    erased = np.where((rows > ROWS) & (COLUMNS < 105), np.float32(0.1), BARE)
    assert "erase bone" in check(CAST, erased, MAPS).objection
    planted = (BONE & (erased != BARE)).sum() / BONE.sum()
    assert largest_loss(CAST, erased, BARE, BONE) == pytest.approx(planted, abs=0.02)
    assert largest_loss(CAST, BARE, BARE, BONE) == 0


def test_a_small_change_away_from_the_cast_is_undone_and_a_large_one_declined():
    verdict = check(CAST, BARE - 0.05 * NEIGHBOUR, MAPS)
    assert not verdict.objection
    np.testing.assert_allclose(verdict.result, BARE, atol=1e-6)
    assert "not cast" in check(CAST, BARE - 0.4 * NEIGHBOUR, MAPS).objection


def test_bone_as_dark_as_air_stays_whatever_the_result_and_the_walls_still_go():
    faint = BONE & (ROWS < 100)
    crushed, erased = (np.where(faint, np.float32(grey), image) for grey, image in ((0.08, CAST), (0.04, BARE)))
    verdict, away_from_bright = check(crushed, erased, MAPS), faint & (ROWS < 75)
    assert not verdict.objection
    np.testing.assert_allclose(verdict.result[away_from_bright], 0.08, atol=0.001)
    assert np.abs(verdict.result - BARE)[WALLS].max() < 0.04


def test_a_faint_finger_that_the_map_misses_stays_beside_dim_bones():
    finger = 0.06 * ((np.abs(COLUMNS - 105) < 3) & (ROWS < 80)).astype(np.float32)
    dim = np.where(BONE & (ROWS < 100), np.float32(0.2), BARE)
    verdict = check(dim + finger + (CAST - BARE), dim, MAPS)
    assert not verdict.objection
    np.testing.assert_allclose(verdict.result[:70], (dim + finger)[:70], atol=0.01)
    np.testing.assert_allclose(check(CAST + finger, BARE, MAPS).result, BARE, atol=1e-6)


def test_a_faint_finger_past_the_casts_edge_stays():
    finger = 0.06 * ((np.abs(COLUMNS - 180) < 2) & (ROWS < 80)).astype(np.float32)
    np.testing.assert_allclose(check(CAST + finger, BARE, MAPS).result[:70], (BARE + finger)[:70], atol=0.01)


def test_a_cast_that_stays_is_not_called_suppressed():
    assert "nothing to remove" in check(CAST, CAST - 0.001, MAPS).objection


@pytest.mark.parametrize(("rows_left", "stays"), [(400, True), (280, True), (160, False)])
def test_lifting_the_veil_is_not_enough_while_most_of_the_walls_stay(rows_left, stays):
    objection = check(CAST + 0.05 * (COLUMNS < 180), np.where(rows_left > ROWS, CAST, BARE), MAPS).objection
    assert objection == ("most of the cast would stay" if stays else "")


def test_without_a_cast_nothing_may_change():
    assert "no cast" in check(BARE, 0.9 * BARE, MAPS * np.float32([0.3, 1])[:, None, None]).objection


def test_a_plate_is_not_taken_off_a_limb_that_has_no_cast():
    plate = 0.5 * ((np.abs(COLUMNS - 60) < 3) & (np.abs(ROWS - 200) < 150)).astype(np.float32)
    assert "nothing to remove" in check(BARE + plate, BARE, MAPS).objection
