import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from castgan.manifests.labels import format_boxes
from castgan.scoring.boxes import NO_BOXES, RECALLS, Matches, fuse
from castgan.scoring.comparison import Contrasts
from castgan.scoring.detection import Detections
from castgan.scoring.ranking import Ranking

FAR = np.array([0.5, 0.5, 0.5, 0.5, 0, 0])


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


def plain_average_precision(matches):
    total, areas = matches.true_counts.sum(), []
    if not total:
        return [np.nan, np.nan]
    for ranks in matches.hit_ranks:
        right = np.arange(1, len(ranks) + 1)
        best = [max((right / (ranks + 1))[right / total > recall], default=0) for recall in RECALLS]
        areas.append(np.trapezoid(best, RECALLS))
    return [areas[0], np.mean(areas)]


def right_and_reported(matches, least_confidence):
    reported = matches.confidences >= least_confidence
    return reported[matches.hit_ranks[0]].sum(), reported.sum()


@given(st.integers(0, 1000), st.integers(1, 40), st.integers(0, 20))
def test_a_weight_is_a_repeat(seed, images, most_boxes):
    random = np.random.default_rng(seed)
    truths, found = simulated_boxes(random, images)
    found, weightings = [boxes[:most_boxes] for boxes in found], random.poisson(1, (3, images))
    weightings[:, 0] += 1
    metrics = "ap50", "ap50_95", "sensitivity", "precision", "recall"
    for weights, scores in zip(weightings, Ranking.of(Matches(truths, found)).scores(weightings, metrics), strict=True):
        repeated = Matches(*([boxes[row] for row in np.repeat(range(images), weights)] for boxes in (truths, found)))
        once = np.ones(weights.sum(), int)
        np.testing.assert_allclose(scores, Ranking.of(repeated).scores(once[None], metrics)[0])
        np.testing.assert_allclose(scores[:2], plain_average_precision(repeated))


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


def test_sensitivity_is_the_best_that_any_threshold_allows():
    """Confidences are rounded, so that many are tied."""
    truths, found = simulated_boxes(np.random.default_rng(3), 60)
    found = [np.column_stack([boxes[:, :4], boxes[:, 4].round(1), boxes[:, 5]]) for boxes in found]
    total = sum(map(len, truths))
    points = [right_and_reported(Matches(truths, found), level) for level in {*np.concatenate(found)[:, 4], 2}]
    for rate in (0, 0.1, 0.25, 1, 100):
        wanted = max(right for right, reported in points if reported - right <= rate * 60)
        detections = Detections(truths, {"a": [found], "none": [[NO_BOXES] * 60]}, range(60), [""] * 60, rate)
        summary = detections.summary(Contrasts([("none", "a")]))["all"]
        assert summary["scores"]["a"]["sensitivity"] == pytest.approx(wanted / total)
        assert summary["fractures"][0]["gained"] == wanted


def test_casts_are_scored_apart_with_the_fractures_gained_and_lost(castgan, tmp_path):
    """Each image has two fractures. On 12 casts, suppression finds the right one in all, and loses the left in 3."""
    left, right, false = ([x, 0.1, x + 0.2, 0.3, 0.9, 0] for x in (0.1, 0.4, 0.7))
    both = np.array([left, right])
    original = [np.array([left])] * 12 + [both] * 4
    suppressed = [np.array([right, false])] * 3 + [both] * 13
    rows = "".join(f"{number}.png,{number},{int(number < 12)}\n" for number in range(16))
    (tmp_path / "m.csv").write_text(f"image,patient,cast\n{rows}")
    command = "score", "boxes", "--truth", write(tmp_path / "truth", [both] * 16, False), "--data", tmp_path / "m.csv"
    command += "--pred", write(tmp_path / "a", original, True), "--pred", write(tmp_path / "b", suppressed, True)
    before, after = castgan(*command, "--json").json
    casts, others = (after["groups"][name] for name in ("cast", "cast-free"))
    assert (before["groups"]["cast"]["sensitivity"], casts["sensitivity"], others["sensitivity"]) == (0.5, 21 / 24, 1)
    assert [casts["fractures"][0][name] for name in ("gained", "lost", "both", "neither")] == [12, 3, 9, 0]
    assert [others["fractures"][0][name] for name in ("gained", "lost", "both", "neither")] == [0, 0, 8, 0]
    assert castgan(*command, "--false-alarms", 0.2, "--json").json[1]["groups"]["cast"]["sensitivity"] == 0
    assert "Casts: 12 images of 12 patients, with 24 fractures" in castgan(*command).out
    assert "--false-alarms" in castgan(*command, "--false-alarms", "nan", status=2).err


def test_a_clear_lead_among_eleven_detectors_is_found_and_printed_as_a_bound(castgan, tmp_path):
    truths, _ = simulated_boxes(np.random.default_rng(0), 60)
    poor = [boxes if number < 4 else NO_BOXES for number, boxes in enumerate(truths)]
    folders = [write(tmp_path / f"{number}", poor if number else truths, True) for number in range(11)]
    flags = [word for folder in reversed(folders) for word in ("--pred", folder)]
    lines = castgan("score", "boxes", "--truth", write(tmp_path / "truth", truths, False), *flags).out.splitlines()
    leads = [line for line in lines if line.startswith("mAP50 ") and line.rstrip().endswith("higher")]
    assert len(leads) == 10
    assert all("< 0.01" in line for line in leads)


def test_one_image_shows_nothing(castgan, tmp_path):
    box = np.array([[0.1, 0.1, 0.3, 0.3, 0.9, 0]])
    flags = "--truth", write(tmp_path / "t", [box], False), "--pred", write(tmp_path / "a", [box + FAR], True)
    _, found = castgan("score", "boxes", *flags, "--pred", write(tmp_path / "b", [box], True), "--json").json
    (pair,) = found["differences"]["ap50"]
    assert (pair["difference"], found["ap50_ci"]) == (pytest.approx(0.995), None)
    assert (pair["ci"], pair["p_holm"], pair["verdict"]) == (None, None, "too few patients")
