import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from castgan.manifests.labels import format_boxes
from castgan.scoring.boxes import Matches, fuse
from castgan.scoring.detection import resample


def simulated_boxes(random, images):
    """Up to two true boxes for each image. Each is found a little off, among false and less confident ones."""
    truths, found = [], []
    for count in random.integers(3, size=images):
        corners = random.uniform(0.2, 0.6, (20, 2))
        truths.append(np.column_stack([corners, corners + 0.15, np.ones(20), np.zeros(20)])[:count])
        confidences = random.random(20) ** np.array([0.7] * count + [60] * (20 - count))
        shifted = np.hstack([corners, corners + 0.15]) + random.normal(0, 0.015, (20, 4))
        found.append(np.column_stack([shifted, confidences, np.zeros(20)])[np.argsort(-confidences)])
    return truths, found


def write(folder, boxes, predicted):
    folder.mkdir()
    for number, each in enumerate(boxes):
        if len(each):
            (folder / f"{number}.txt").write_text(format_boxes(each, predicted))
    return folder


def test_scores_agree_with_ultralytics(castgan, tmp_path):
    truths, found = simulated_boxes(np.random.default_rng(0), 120)
    found = [boxes[: number % 7 * 3] for number, boxes in enumerate(found)]
    folders = write(tmp_path / "truth", truths, False), write(tmp_path / "found", found, True)
    (ours,) = castgan("score", "boxes", "--truth", folders[0], "--pred", folders[1], "--json").json
    peer = subprocess.run(
        [sys.executable, Path(__file__).with_name("ultralytics_ap.py"), *folders], capture_output=True, check=True
    )
    assert [ours["ap50"], ours["ap50_95"]] == pytest.approx(list(map(float, peer.stdout.split()[-2:])), abs=1e-5)
    assert 0.1 < ours["ap50_ci"][0] < ours["ap50"] < ours["ap50_ci"][1] < 0.9


def test_a_weight_is_a_repeat():
    truths, found = simulated_boxes(np.random.default_rng(1), 40)
    weights = np.random.default_rng(2).poisson(1, 40)
    repeated = Matches(*([boxes[row] for row in np.repeat(range(40), weights)] for boxes in (truths, found)))
    assert Matches(truths, found).average_precision(weights) == pytest.approx(
        repeated.average_precision(np.ones(weights.sum(), int))
    )


def test_missing_files_manifests_and_strangers(castgan, tmp_path):
    box = np.array([[0.1, 0.1, 0.3, 0.3, 0.9, 3]])
    truth, found = write(tmp_path / "truth", [box, box, []], False), write(tmp_path / "found", [box, [], []], True)
    command = "score", "boxes", "--truth", truth, "--pred", found, "--class", 3, "--json"
    assert castgan(*command).json[0]["ap50"] == pytest.approx(0.495)
    (tmp_path / "m.csv").write_text("image,patient\nimages/0.png,a\nimages/2.png,a\n")
    (listed,) = castgan(*command, "--data", tmp_path / "m.csv").json
    assert (listed["ap50"], listed["images"], listed["patients"]) == (pytest.approx(0.995), 2, 1)
    assert "--class" in castgan(*command[:-3], status=2).err
    (found / "images").mkdir()
    (found / "0.txt").rename(found / "images" / "0.txt")
    assert castgan(*command, "--data", tmp_path / "m.csv").json[0]["ap50"] == pytest.approx(0.995)
    assert "no file name in common" in castgan(*command, status=2).err


def test_fusing_rewards_agreement():
    first = np.array([[0, 0, 0.2, 0.2, 0.6, 0], [0.5, 0.5, 0.7, 0.7, 0.8, 0]])
    np.testing.assert_allclose(fuse(first, first), first[::-1])
    np.testing.assert_allclose(fuse(first, np.array([[0, 0, 0.24, 0.2, 0.2, 0]]))[:, [2, 4]], [[0.7, 0.4], [0.21, 0.4]])


@pytest.mark.slow
def test_the_intervals_cover_95_in_100():
    """Each patient has three images that are alike, so resampling images would cover far less."""
    random, count = np.random.default_rng(0), 300
    truth = Matches(*simulated_boxes(random, 60000)).average_precision(np.ones(60000, int))[0]
    covered = []
    for _ in range(300):
        matches = {"a": [Matches(*(boxes * 3 for boxes in simulated_boxes(random, count)))]}
        intervals = [
            resample(matches, pd.Series(units), count=draws).summary([])["scores"]["a"]["ap50_ci"]
            for units, draws in ((list(range(count)) * 3, 2000), (range(3 * count), 100))
        ]
        covered.append([low <= truth <= high for low, high in intervals])
    by_patient, by_image = np.mean(covered, axis=0)
    print(f"coverage: {by_patient:.3f} by patient, {by_image:.3f} by image")
    assert 0.92 <= by_patient <= 0.98
    assert by_image < 0.85
