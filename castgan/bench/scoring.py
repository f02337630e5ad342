"""Timings of the metrics."""

import os
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from numpy.random import Generator
from skimage import io, metrics

from castgan.bench.clock import seconds
from castgan.scoring.boxes import Matches, by_confidence, hits
from castgan.scoring.comparison import compare
from castgan.scoring.image_folders import score_folders
from castgan.scoring.ranking import AVERAGE_PRECISIONS, Ranking
from castgan.scoring.statistics import RESAMPLES, patient_weights

TEST_IMAGES, BOXES_EACH = 3043, 20
PLAIN_RESAMPLES = 40


def simulated_boxes(random: Generator, images: int) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Up to two true boxes for each image, and twenty found ones, of which the nearer are the more confident."""
    truths, found = [], []
    for _ in range(images):
        corners = random.uniform(0.2, 0.6, (BOXES_EACH, 2))
        boxes = np.column_stack([corners, corners + 0.15, np.ones(BOXES_EACH), np.zeros(BOXES_EACH)])
        truths.append(boxes[: random.integers(3)].copy())
        boxes[:, :4] += random.normal(0, 0.015, (BOXES_EACH, 4))
        boxes[:, 4] = random.random(BOXES_EACH) ** np.where(np.arange(BOXES_EACH) < len(truths[-1]), 0.7, 60)
        found.append(by_confidence(boxes))
    return truths, found


def plain_bootstrap() -> float:
    """Seconds for 2,000 resamples through ultralytics' `ap_per_class`, from 40 of them. Boxes are matched already."""
    with TemporaryDirectory() as private:
        os.environ.update(YOLO_OFFLINE="true", YOLO_CONFIG_DIR=private, YOLO_VERBOSE="false")
        from ultralytics.utils.metrics import ap_per_class  # this timing has a process of its own
    truths, found = simulated_boxes(np.random.default_rng(0), TEST_IMAGES)
    right, confidences = np.array(list(map(hits, truths, found))), np.array(found)[..., 4]
    true_counts = np.array([len(boxes) for boxes in truths])

    def resamples() -> Iterator[object]:
        for weights in next(patient_weights(_patients(), PLAIN_RESAMPLES)):
            rows = np.repeat(np.arange(TEST_IMAGES), weights)
            classes = np.zeros(len(rows) * BOXES_EACH), np.zeros(true_counts[rows].sum())
            yield ap_per_class(right[rows].reshape(-1, 10), confidences[rows].ravel(), *classes)

    return seconds(lambda: list(resamples())) * RESAMPLES / PLAIN_RESAMPLES


def castgan_bootstrap() -> float:
    matches = Matches(*simulated_boxes(np.random.default_rng(0), TEST_IMAGES))
    return seconds(lambda: compare({"model": [Ranking.of(matches)]}, _patients(), AVERAGE_PRECISIONS))


def plain_image_scores(folder: Path) -> float:
    """Seconds for each image, scored against itself."""

    def score(path: Path) -> list[float]:
        target, image = (io.imread(path, as_gray=True) / 65535 for _ in range(2))
        with np.errstate(divide="ignore"):
            psnr = metrics.peak_signal_noise_ratio(target, image, data_range=1)
        return [
            metrics.structural_similarity(target, image, data_range=1),
            psnr,
            metrics.mean_squared_error(target, image),
        ]

    files = list(folder.iterdir())
    return seconds(lambda: list(map(score, files))) / len(files)


def castgan_image_scores(folder: Path) -> float:
    return seconds(lambda: score_folders(folder, [folder], None, None)) / len(list(folder.iterdir()))


def _patients() -> pd.Series:
    return pd.Series(np.arange(TEST_IMAGES) * 3 // 10)
