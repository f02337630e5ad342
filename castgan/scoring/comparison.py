"""Compare methods on the same images: scores and differences with intervals, and tests of the primary contrasts."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol, Self, cast

import numpy as np
import pandas as pd
from scipy import special

from castgan.scoring.permutation import UNTESTED, Test, swap_tests, verdicts
from castgan.scoring.statistics import (
    FEWEST_PATIENTS,
    RESAMPLES,
    TAIL,
    Patients,
    bootstrap_variance,
    estimate_quantile,
    numbered,
    patient_weights,
    share_interval,
    t_interval,
)

Pair = tuple[str, str]
"""Its difference is the second less the first."""


class Scorer(Protocol):
    """One method's results on a test set. Its metrics lie from 0 to 1."""

    def scores(self, weights: np.ndarray, metrics: Sequence[str]) -> np.ndarray:
        """(weightings, images) of whole numbers, to (weightings, metrics). NaN where a metric is not defined."""

    def trials(self, metric: str, rows: np.ndarray) -> np.ndarray:
        """For each of these images, how many of the things it holds that the metric rests on, such as fractures."""


class Swappable(Scorer, Protocol):
    """What a permutation test also needs."""

    def differs(self, other: Self) -> np.ndarray:
        """For each image, whether the other method's result is another."""

    def followed_by(self, other: Self) -> Self:
        """Every image twice: with this result, then with the other's, on one scale of confidence."""


@dataclass(frozen=True)
class OnSubset:
    """A `Scorer` for a method that has results for only some of the images. It has none to swap, so no test."""

    scorer: Scorer
    rows: np.ndarray

    def scores(self, weights: np.ndarray, metrics: Sequence[str]) -> np.ndarray:
        return self.scorer.scores(weights[:, self.rows], metrics)

    def trials(self, metric: str, rows: np.ndarray) -> np.ndarray:
        own, trials = np.flatnonzero(np.isin(self.rows, rows)), np.zeros(len(rows))
        trials[np.searchsorted(rows, self.rows[own])] = self.scorer.trials(metric, own)
        return trials


@dataclass(frozen=True)
class Contrasts:
    """Every pair gets a difference in every metric. Only the primary pairs and metrics are tested, as one family."""

    pairs: Sequence[Pair] = ()
    primary_pairs: Sequence[Pair] = ()
    primary_metrics: Sequence[str] = ()

    def family(self) -> list[tuple[str, Pair]]:
        return [(metric, pair) for pair in self.primary_pairs for metric in self.primary_metrics]


NO_CONTRASTS = Contrasts()


class _Noise(NamedTuple):
    variance: float
    freedom: float


def compare(
    conditions: Mapping[str, Sequence[Scorer]],
    patients: Patients,
    metrics: Sequence[str],
    contrasts: Contrasts = NO_CONTRASTS,
    counted: Any = True,
    resamples: int = RESAMPLES,
) -> dict[str, Any]:
    """The `scores` and `differences` on the `counted` images. A condition has one scorer for each training seed."""
    sample = _Sample(conditions, patients, metrics, counted, resamples)
    found = {(metric, pair): sample.difference(metric, pair) for metric in metrics for pair in contrasts.pairs}
    family = [contrast for contrast in contrasts.family() if found[contrast]["difference"] is not None]
    tests: dict[tuple[str, Pair], Test] = {}
    for pair in dict.fromkeys(pair for _, pair in family):
        tested = [metric for metric, other in family if other == pair]
        tests |= zip([(metric, pair) for metric in tested], sample.tests(pair, tested, len(family)), strict=True)
    return {
        "images": len(sample.rows),
        "patients": len(set(sample.patients)),
        "scores": {name: sample.scores(name) for name in conditions},
        "differences": _with_verdicts(found, tests, metrics),
    }


def paired_differences(
    scores: Mapping[str, pd.DataFrame], patients: pd.Series, contrasts: Contrasts
) -> dict[str, list[dict[str, Any]]]:
    """The same differences for metrics that each image has by itself: a row for each image, a column for each method.

    A difference is the median over the images, so the test counts the images on which each method leads.
    """
    found, tests, family = {}, {}, contrasts.family()
    for metric, table in scores.items():
        for first, second in contrasts.pairs:
            differences, contrast = table[second] - table[first], (metric, (first, second))
            median = estimate_quantile(differences, patients)
            found[contrast] = {"first": first, "second": second, "difference": median["value"], "ci": median["ci"]}
            if contrast in family:
                tests[contrast] = _sign_test(differences.to_numpy(), numbered(patients), len(family))
    return _with_verdicts(found, tests, list(scores))


def _sign_test(differences: np.ndarray, patients: np.ndarray, family: int) -> Test:
    leads = np.bincount(patients, np.sign(differences))[np.unique(patients[differences != 0])]
    return swap_tests(lambda swaps: np.where(swaps, -1, 1) @ leads[:, None], len(leads), family)[0]


def _with_verdicts(
    found: dict[tuple[str, Pair], dict[str, Any]], tests: dict[tuple[str, Pair], Test], metrics: Sequence[str]
) -> dict[str, list[dict[str, Any]]]:
    judged = dict(zip(tests, verdicts(list(tests.values()), [found[key]["difference"] for key in tests]), strict=True))
    return {metric: [found[key] | judged.get(key, UNTESTED) for key in found if key[0] == metric] for metric in metrics}


class _Sample:
    """Every condition's scores on the counted images, and on the same resamples of their patients."""

    def __init__(
        self,
        conditions: Mapping[str, Sequence[Scorer]],
        patients: Patients,
        metrics: Sequence[str],
        counted: Any,
        resamples: int,
    ) -> None:
        self.conditions, self.metrics, self.images = conditions, list(metrics), len(patients)
        self.rows = np.flatnonzero(np.broadcast_to(counted, self.images))
        self.patients = numbered(np.asarray(patients)[self.rows])
        batches = [self._scored(np.ones((1, len(self.rows)), int))]
        if len(set(self.patients)) >= FEWEST_PATIENTS:
            batches += map(self._scored, patient_weights(self.patients, resamples))
        # (seeds, 1 + resamples, metrics), with the sample itself first.
        self.values = {name: np.concatenate([batch[name] for batch in batches], axis=1) for name in conditions}

    def scores(self, name: str) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for metric in self.metrics:
            values, trials = self._values(name, metric), self._trials(name, metric)
            value, noise = _defined(values[:, 0].mean()), self._noise(values, trials)
            ci = share_interval(value, *noise, trials) if noise and value is not None else None
            found |= {metric: value, f"{metric}_ci": ci}
        return found

    def difference(self, metric: str, pair: Pair) -> dict[str, Any]:
        value, noise = self._difference(metric, pair)
        ci = np.clip(t_interval(value, *noise), -1, 1).tolist() if noise and value is not None else None
        return {"first": pair[0], "second": pair[1], "difference": value, "ci": ci}

    def tests(self, pair: Pair, metrics: Sequence[str], family: int) -> list[Test]:
        runs = list(zip(*(cast(Sequence[Swappable], self.conditions[name]) for name in pair), strict=True))
        differs = np.any([first.differs(second)[self.rows] for first, second in runs], axis=0)
        movable, joined = np.unique(self.patients[differs]), [first.followed_by(second) for first, second in runs]

        def differences(swaps: np.ndarray) -> np.ndarray:
            by_patient = np.zeros((len(swaps), self.patients.max() + 1), int)
            by_patient[:, movable] = swaps
            moved, stayed = (self._placed(weights[:, self.patients]) for weights in (by_patient, 1 - by_patient))
            first, second = np.hstack([stayed, moved]), np.hstack([moved, stayed])
            return np.mean([run.scores(second, metrics) - run.scores(first, metrics) for run in joined], axis=0)

        tests = swap_tests(differences, len(movable), family)
        if len(runs) == 1:
            return tests
        return [self._across_seeds(test, metric, pair) for test, metric in zip(tests, metrics, strict=True)]

    def _across_seeds(self, test: Test, metric: str, pair: Pair) -> Test:
        """Swapping patients takes the trained networks as given. A difference must also stand out from their noise."""
        value, noise = self._difference(metric, pair)
        if noise is None or value is None:  # the noise is unknown, so this is withheld like a test of one patient
            return Test(1.0, min(test.patients, 1))
        p = float(2 * special.stdtr(noise.freedom, -abs(value) / noise.variance**0.5))
        return replace(test, p=p, is_bound=False) if p > test.p else test

    def _difference(self, metric: str, pair: Pair) -> tuple[float | None, _Noise | None]:
        values = self._values(pair[1], metric) - self._values(pair[0], metric)
        trials = min((self._trials(name, metric) for name in pair), key=np.count_nonzero)
        # A few patients can all agree by chance. As in Agresti and Min 2005, allow for one who would not have, and
        # who weighs as much as any of these might.
        one_discordant = np.mean(np.square(trials[trials > 0] / trials.sum())) if trials.any() else 0
        return _defined(values[:, 0].mean()), self._noise(values, trials, float(one_discordant))

    def _noise(self, values: np.ndarray, trials: np.ndarray, more_variance: float = 0) -> _Noise | None:
        """From other patients and other seeds together. None where the patients are too few."""
        patients, seeds = int(np.count_nonzero(trials)), len(values)
        if patients < FEWEST_PATIENTS or np.isnan(values[:, 0]).any():
            return None
        of_patients = bootstrap_variance(values[:, 1:].mean(axis=0), patients) + more_variance
        of_seeds = values[:, 0].var(ddof=1) / seeds if seeds > 1 else 0
        if not of_seeds:
            return _Noise(of_patients, patients - 1)
        # Each variance keeps its own critical value. Pooled degrees of freedom would trust two or three seeds too far.
        reaches = [t_interval(0, *each)[1] for each in ((of_patients, patients - 1), (of_seeds, seeds - 1))]
        variance = of_patients + of_seeds
        return _Noise(variance, float(special.stdtridf(1 - TAIL, math.hypot(*reaches) / variance**0.5)))

    def _values(self, name: str, metric: str) -> np.ndarray:
        return self.values[name][..., self.metrics.index(metric)]

    def _trials(self, name: str, metric: str) -> np.ndarray:
        """For each patient."""
        return np.bincount(self.patients, self.conditions[name][0].trials(metric, self.rows))

    def _scored(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        placed = self._placed(weights)
        return {
            name: np.array([run.scores(placed, self.metrics) for run in runs]) for name, runs in self.conditions.items()
        }

    def _placed(self, weights: np.ndarray) -> np.ndarray:
        """From the counted images to all of them."""
        placed = np.zeros((len(weights), self.images), np.int32)
        placed[:, self.rows] = weights
        return placed


def _defined(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None
