"""Compare detectors on the same images, with intervals."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from castgan.scoring.boxes import Matches
from castgan.scoring.statistics import RESAMPLES, contrasts, interval, patient_weights, rank_tests

METRICS = ("ap50", "ap50_95")
PAPER_RESAMPLES = 20
# AP takes the best precision beyond each recall, so noise inflates it, by the root of the noise's variance. A resample
# doubles that variance. Its AP thus lies √2 - 1 biases above the sample's, and √2 biases above the population's.
BIAS_FACTOR = 2**0.5 / (2**0.5 - 1)
SHOWN_CONFIDENCE = 0.25  # ultralytics' default
Pairs = Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Resampled:
    values: pd.DataFrame
    """A row for each metric and a column for each condition."""
    replicates: dict[str, pd.DataFrame]
    """For each metric, a row for each resample that holds a true box."""

    def summary(self, pairs: Pairs) -> dict[str, Any]:
        scores: dict[str, dict[str, Any]] = {name: {} for name in self.values}
        for metric, table in self.replicates.items():
            for name in self.values:
                scores[name] |= {metric: self.values.at[metric, name], f"{metric}_ci": interval(table[name])}
        differences = {metric: contrasts(self.values.loc[metric], self.replicates[metric], pairs) for metric in METRICS}
        return {"scores": scores, "differences": differences}


def resample(
    conditions: dict[str, list[Matches]],
    units: pd.Series,
    counted: np.ndarray | int = 1,
    count: int = RESAMPLES,
    centred: bool = True,
) -> Resampled:
    """Draw `units` with replacement, the same ones for every condition. `counted` picks some of the images.

    A condition holds one detector for each training seed. Seeds are drawn too, so that intervals show training noise.
    """
    seeds = len(next(iter(conditions.values())))

    def score(weights: np.ndarray, drawn: Sequence[int] | np.ndarray) -> list[np.ndarray]:
        return [np.mean([runs[seed].average_precision(weights) for seed in drawn], 0) for runs in conditions.values()]

    whole = np.transpose(score(np.ones(len(units), int) * counted, range(seeds)))
    draws = zip(
        patient_weights(units, count), np.random.default_rng(1).integers(seeds, size=(count, seeds)), strict=True
    )
    replicates = np.array([score(weights * counted, drawn) for weights, drawn in draws]).transpose(2, 0, 1)
    if centred:
        replicates = without_bias(replicates, whole[:, None])
    return Resampled(
        pd.DataFrame(whole, METRICS, list(conditions)),
        {
            name: pd.DataFrame(table, columns=list(conditions)).dropna()
            for name, table in zip(METRICS, replicates, strict=True)
        },
    )


def without_bias(replicates: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """For (resamples, conditions) of AP. The correction is itself rough, so its square joins the variance."""
    mean, spread = np.nanmean(replicates, axis=-2, keepdims=True), np.nanstd(replicates, axis=-2, keepdims=True)
    correction = BIAS_FACTOR * (mean - whole)
    return (mean - correction + (replicates - mean) * np.hypot(1, correction / spread.clip(1e-9))).clip(0, 1)


def as_published(conditions: dict[str, list[Matches]], families: Sequence[Sequence[str]]) -> dict[str, Any]:
    """The paper's 20 resamples of images, tested as if they were independent samples, which they are not."""
    images = len(next(iter(conditions.values()))[0].true_counts)
    tables = resample(conditions, pd.Series(range(images)), count=PAPER_RESAMPLES, centred=False).replicates
    return {
        "replicates": {metric: table.to_dict("list") for metric, table in tables.items()},
        "rank_tests": [
            {metric: rank_tests(table[list(family)]) for metric, table in tables.items()}
            for family in families
            if len(family) > 1
        ],
    }


def detection_scorer(matches: Matches) -> Callable[[np.ndarray], dict[str, float]]:
    """From a weight for each image to its scores. All but AP count only the confident boxes."""

    def score(weights: np.ndarray) -> dict[str, float]:
        right, shown, true = np.array(matches.counts(weights, SHOWN_CONFIDENCE), float)
        shares = {"precision": right / shown, "recall": right / true, "f1": 2 * right / (shown + true)}
        return shares | dict(zip(METRICS, matches.average_precision(weights), strict=True))

    return score
