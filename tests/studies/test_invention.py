"""The measures of invention and the verdict between two models, on planted faults."""

import numpy as np
import pandas as pd
import pytest

from castgan.simulation.fields import blur
from castgan.simulation.limb import find_limb
from castgan.studies.safety import drawings, invention
from castgan.studies.safety.comparison import compare
from castgan.studies.safety.invention_trials import doubt_trials

ROWS, COLUMNS = np.indices((300, 200))
WALL = np.abs(COLUMNS - 40) < 4
BARE = blur((0.1 + 0.3 * (np.abs(COLUMNS - 100) < 10)).astype(np.float32), 1)
CAST = BARE + blur(0.5 * WALL.astype(np.float32), 1)


def test_a_walls_remains_are_specks_and_a_real_foreign_body_is_not():
    assert invention.new_specks(CAST, BARE) == 0
    assert invention.new_specks(CAST, np.where(ROWS % 100 // 8 == 5, CAST, BARE)) == 3
    body = 0.5 * (np.hypot(ROWS - 150, COLUMNS - 160) < 4).astype(np.float32)
    assert invention.new_specks(CAST + body, BARE + body) == 0


def test_a_slab_is_a_false_bone_only_once_it_stands_out_more():
    slab = blur(((np.abs(COLUMNS - 160) < 8) & (np.abs(ROWS - 150) < 50)).astype(np.float32), 1)
    assert invention.false_bones(CAST + 0.1 * slab, BARE + 0.2 * slab, BARE) == 1
    assert invention.false_bones(CAST + 0.1 * slab, BARE + 0.08 * slab, BARE) == 0


def test_a_new_edge_is_as_long_as_it_was_drawn():
    assert not invention.new_edges(CAST, BARE).any()
    assert invention.new_edges(CAST, BARE + np.float32(0.1) * (COLUMNS > 160)).sum() == pytest.approx(300, abs=5)


def test_doubt_is_ranked_against_the_error(wrist):
    error = blur(np.random.default_rng(0).random(wrist.shape, np.float32), 12)
    limb = find_limb(wrist).resized(wrist.shape)
    assert [trial.value for trial in doubt_trials(2 * error, error, limb, "")] == pytest.approx([1, 2], abs=0.02)
    assert next(doubt_trials(1 - error, error, limb, "")).value < -0.98


@pytest.mark.parametrize("slope", [0, 0.5, -2])
def test_a_periosteal_line_follows_the_edge(slope):
    image = (0.2 + 0.2 * (slope * (ROWS - 150) < COLUMNS - 100)).astype(np.float32)
    drawn = drawings.periosteal_line(image, (150, 100), np.random.default_rng(0)) > 1.05 * image
    assert drawn.sum() > 10
    assert np.abs(COLUMNS - 100 - slope * (ROWS - 150))[drawn].max() < 3 * np.hypot(1, slope)


def trials(patients, **values):
    rows = [(kind, value, f"p{n}", f"{n}.png") for n in range(patients) for kind, value in values.items()]
    return pd.DataFrame(rows, columns=["kind", "value", "patient", "image"])


@pytest.mark.parametrize(
    ("patients", "changes", "verdict"),
    [
        (12, {}, "no different"),
        (12, {"simulated_gain_db": 7}, "better"),
        (4, {"simulated_gain_db": 7}, "no different"),
        (12, {"simulated_gain_db": 5}, "worse"),
        (12, {"simulated_gain_db": 9, "line": 0.85}, "worse"),
        (12, {"simulated_gain_db": 9, "line": 1.5, "fragment": 0.7}, "worse"),
        (2, {"simulated_gain_db": 9, "cast_free_changed": 1}, "worse"),
    ],
)
def test_more_removal_never_makes_up_for_harm(patients, changes, verdict):
    start = {"simulated_gain_db": 6, "line": 0.9, "fragment": 0.9, "cast_free_changed": 0}
    assert compare(trials(patients, **start), trials(patients, **start | changes))["verdict"] == verdict
