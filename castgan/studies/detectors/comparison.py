"""Score a detector study's conditions."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from castgan.errors import UsageError
from castgan.imaging.files import read_image
from castgan.reports.figures import Picture
from castgan.scoring.boxes import CLASS, Matches
from castgan.scoring.detection import Pairs, as_published, resample
from castgan.studies.detectors.settings import TrainingSetSettings
from castgan.studies.study import Results

EXAMPLES = 4


@dataclass(frozen=True)
class Comparison:
    test: pd.DataFrame
    conditions: dict[str, list[list[np.ndarray]]]
    """For each training seed and each test row, the boxes that were found."""
    pairs: Pairs
    families: list[list[str]]
    """Conditions that the paper tests together."""


def compare(
    settings: TrainingSetSettings,
    sets: dict[str, pd.DataFrame],
    comparison: Comparison,
    facts: dict[str, Any],
    examples: dict[str, str],
) -> Results:
    """`examples` names the conditions to show in pictures, each with its column of files."""
    test = comparison.test
    truths = [boxes[boxes[:, CLASS] == settings.fracture_class] for boxes in test["boxes"]]
    matches = {name: [Matches(truths, found) for found in seeds] for name, seeds in comparison.conditions.items()}
    box_counts, is_cast = np.array([len(boxes) for boxes in truths]), (test["cast"] == "1").to_numpy()
    if not box_counts.any():
        raise UsageError("the test part of the data has no fracture box")
    groups = {"all": np.ones_like(is_cast), "cast": is_cast, "cast-free": ~is_cast}
    groups = {name: rows for name, rows in groups.items() if box_counts[rows].any()}
    resampled = {name: resample(matches, test["patient"], rows) for name, rows in groups.items()}

    results = {"settings": settings.model_dump(mode="json")} | facts
    results["training_sets"] = {name: _sizes(rows[rows["split"] == "train"]) for name, rows in sets.items()}
    results["images"] = {
        name: _sizes(test[rows]) | {"boxes": int(box_counts[rows].sum())} | resampled[name].summary(comparison.pairs)
        for name, rows in groups.items()
    }
    if settings.published_tests:
        results["as_published"] = as_published(matches, comparison.families)

    everything = np.ones(len(test), int)
    curves = {
        name: np.mean([run.precisions(everything)[0] for run in seeds], axis=0) for name, seeds in matches.items()
    }
    pictures = [
        [
            Picture(
                name, read_image(Path(test[column].iloc[row])).grey(), truths[row], comparison.conditions[name][0][row]
            )
            for name, column in examples.items()
        ]
        for row in np.random.default_rng(0).permutation(np.flatnonzero(is_cast & (box_counts > 0)))[:EXAMPLES]
    ]
    replicates = {name: found.replicates for name, found in resampled.items()}
    return Results(
        results, {"replicates": replicates, "curves": curves, "families": comparison.families, "examples": pictures}
    )


def _sizes(rows: pd.DataFrame) -> dict[str, int]:
    return {"images": len(rows), "casts": int((rows["cast"] == "1").sum()), "patients": rows["patient"].nunique()}
