"""Score a detector study's conditions."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from castgan.errors import UsageError
from castgan.imaging.files import read_image
from castgan.reports.figures import Picture
from castgan.scoring.boxes import CONFIDENCE, by_confidence
from castgan.scoring.comparison import Contrasts, Pair
from castgan.scoring.detection import ALL, Detections
from castgan.scoring.published import as_published
from castgan.studies.demographics import demographics
from castgan.studies.detectors.settings import TrainingSetSettings
from castgan.studies.study import Results

EXAMPLES, BOXES_IN_EXAMPLES = 4, 3
CLOSE_UPS = 12  # of the gained fractures, and of the lost ones


class Condition(NamedTuple):
    detector: str
    version: str
    """Of the test images. Unless it is made of several, it is the column that names their files."""
    boxes: list[list[np.ndarray]]
    """For each training seed and each test row, what was found."""


class Changed(NamedTuple):
    """The fractures that one condition finds and another misses."""

    images: list[str]
    """The name of each one's file."""
    pictures: list[list[Picture]]


@dataclass(frozen=True)
class Comparison:
    test: pd.DataFrame
    """Its `boxes` are fractures."""
    conditions: dict[str, Condition]
    contrasts: Contrasts
    primary_group: str
    """All images stand in if it holds no fracture."""
    families: list[list[str]]
    """Conditions that the paper tests together."""
    examples: list[str]
    """Conditions whose boxes are shown on a few casts."""
    close_ups: Sequence[Pair] = ()
    """Pairs of an original and a suppressed condition, whose gained and lost fractures are shown."""


def require_fractures(test: pd.DataFrame) -> None:
    if not any(map(len, test["boxes"])):
        raise UsageError("the test part of the data has no fracture box")


def compare(settings: TrainingSetSettings, comparison: Comparison, facts: dict[str, Any]) -> Results:
    test, conditions = comparison.test, comparison.conditions
    found = {name: condition.boxes for name, condition in conditions.items()}
    detections = Detections(test["boxes"].tolist(), found, test["patient"], test["cast"], settings.false_alarms)
    primary = comparison.primary_group if comparison.primary_group in detections.groups else ALL
    numbers: dict[str, Any] = facts | {
        "primary_group": primary,
        "images": detections.summary(comparison.contrasts, primary),
    }
    numbers["cohort"] = {group: demographics(test[rows]) for group, rows in detections.groups.items()}
    for group, rows in detections.groups.items():
        numbers["images"][group]["casts"] = int((test["cast"][rows] == "1").sum())
    if settings.published_tests:
        numbers["as_published"] = as_published(detections.rankings, comparison.families)

    curves = {}
    for name, seeds in detections.rankings.items():
        curves[name] = tuple(np.mean([ranking.curve() for ranking in seeds], axis=0))
    changed = {}
    for pair in comparison.close_ups:
        kinds = {"lost": pair[::-1], "gained": pair}
        for group in (group for group in detections.groups if group != ALL):
            changed[pair, group] = {
                kind: _changed(comparison, detections, detections.gained(order, group), pair, group)
                for kind, order in kinds.items()
            }
    figures = {"conditions": conditions, "curves": curves, "families": comparison.families, "changed": changed}
    return Results(numbers, figures | {"examples": _examples(comparison)})


def _examples(comparison: Comparison) -> list[list[Picture]]:
    test = comparison.test
    fractured_casts = np.flatnonzero((test["cast"] == "1") & (test["boxes"].map(len) > 0))
    sheet = []
    for row in np.random.default_rng(0).permutation(fractured_casts)[:EXAMPLES]:
        pictures = (_picture(comparison, name, row, name) for name in comparison.examples)
        sheet.append([each._replace(found_boxes=each.found_boxes[:BOXES_IN_EXAMPLES]) for each in pictures])
    return sheet


def _changed(comparison: Comparison, detections: Detections, fractures: np.ndarray, pair: Pair, group: str) -> Changed:
    names, sheet = [Path(image).name for image in comparison.test["image"].iloc[fractures[:, 0]]], []
    for number, (row, box) in enumerate(fractures[:CLOSE_UPS], start=1):
        pictures = []
        for name, caption in zip(pair, ("Original", "Suppressed"), strict=True):
            whole = _picture(comparison, name, row, f"{number}. {caption}")
            counted = whole.found_boxes[whole.found_boxes[:, CONFIDENCE] >= detections.threshold(name, group)]
            pictures.append(whole._replace(found_boxes=counted, around=whole.true_boxes[box]))
        sheet.append(pictures)
    return Changed(names, sheet)


def _picture(comparison: Comparison, name: str, row: int, caption: str) -> Picture:
    condition, image = comparison.conditions[name], comparison.test.iloc[row]
    grey = read_image(Path(image[condition.version])).grey()
    return Picture(caption, grey, image["boxes"], by_confidence(condition.boxes[0][row]))
