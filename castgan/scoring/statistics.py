"""Summaries and 95% intervals over patients. docs/statistics.md gives each method's source and measured coverage."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import special

RESAMPLES = 2000
AT_ONCE = 100  # resamples: enough to spread NumPy's overhead, and few enough to stay in the cache
FEWEST_PATIENTS = 10  # for an interval: with fewer, the variance itself is a guess
TAIL = 0.025
Statistic = Callable[[np.ndarray], Any]
Interval = list[float] | None
"""None where the patients are too few."""
Patients: TypeAlias = Sequence[Any] | np.ndarray | pd.Series


def quartiles(values: Sequence[float] | np.ndarray | pd.Series) -> dict[str, float]:
    first, median, third = np.percentile(values, [25, 50, 75]).tolist()
    return {"median": median, "q1": first, "q3": third, "iqr": third - first}


def numbered(patients: Patients) -> np.ndarray:
    """Each row's patient, as a number from 0."""
    return pd.factorize(np.asarray(patients))[0]


def patient_weights(patients: Patients, count: int = RESAMPLES) -> Iterator[np.ndarray]:
    """(resamples, rows), in batches: how often each row is drawn. A patient's images are alike, so go together."""
    numbers, random = numbered(patients), np.random.default_rng(0)
    size = numbers.max() + 1
    for start in range(0, count, AT_ONCE):
        batch = min(AT_ONCE, count - start)
        drawn = random.integers(size, size=(batch, size)) + size * np.arange(batch)[:, None]
        yield np.bincount(drawn.ravel(), minlength=batch * size).reshape(batch, size)[:, numbers]


def patient_resamples(patients: Patients, count: int = RESAMPLES) -> Iterator[np.ndarray]:
    """The same, one by one, as row numbers."""
    return (
        np.repeat(np.arange(len(weights)), weights) for batch in patient_weights(patients, count) for weights in batch
    )


def bootstrap_variance(replicates: np.ndarray, patients: int) -> float:
    """Resamples of n patients vary by (n - 1) / n of what new patients would."""
    return float(np.nanvar(replicates) * patients / (patients - 1))


def t_interval(value: float, variance: float, freedom: float) -> list[float]:
    reach = float(special.stdtrit(freedom, 1 - TAIL) * variance**0.5)
    return [value - reach, value + reach]


def share_interval(value: float, variance: float, freedom: float, trials: np.ndarray) -> list[float]:
    """Korn and Graubard 1998: Clopper and Pearson's interval, for as many independent trials as have this variance.

    `trials` holds each patient's real number of them. Where nothing varies, as in 12 of 12, a patient is one trial.
    """
    patients = effective_patients(trials)
    varies = variance > 1e-12 and 0 < value < 1
    effective = min(value * (1 - value) / variance, trials.sum()) if varies else patients
    effective *= (special.ndtri(TAIL) / special.stdtrit(freedom, TAIL)) ** 2
    successes, failures = effective * value, effective * (1 - value)
    # Clopper and Pearson allow for one more trial that goes the other way. Here that is a whole patient's trials.
    one_more = max(effective / patients, 1)
    low = special.betaincinv(successes, failures + one_more, TAIL) if value > 0 else 0
    high = special.betaincinv(successes + one_more, failures, 1 - TAIL) if value < 1 else 1
    return [float(low), float(high)]


def effective_patients(trials: np.ndarray) -> float:
    """Kish's number: a few patients with many trials each outweigh the rest."""
    return float(trials.sum() ** 2 / np.square(trials).sum())


def estimate(
    values: pd.Series, patients: pd.Series, statistic: Statistic = np.mean, resamples: int = RESAMPLES
) -> dict[str, Any]:
    """A smooth `statistic` of the values, such as their mean, with its interval and the size of the data."""
    numbers, count = values.to_numpy(float), patients.nunique()
    value, ci = float(statistic(numbers)), None
    if count >= FEWEST_PATIENTS:
        replicates = np.array([statistic(numbers[rows]) for rows in patient_resamples(patients, resamples)])
        ci = t_interval(value, bootstrap_variance(replicates, count), count - 1)
    return _estimated(value, ci, patients)


def estimate_share(successes: pd.Series, patients: pd.Series) -> dict[str, Any]:
    """The mean of values that lie from 0 to 1."""
    numbers, count = successes.to_numpy(float), patients.nunique()
    share, ci = float(numbers.mean()), None
    if count >= FEWEST_PATIENTS:
        ci = share_interval(share, _variance_of_mean(numbers, patients), count - 1, np.bincount(numbered(patients)))
    return _estimated(share, ci, patients)


def estimate_quantile(values: pd.Series, patients: pd.Series, share: float = 0.5) -> dict[str, Any]:
    """Woodruff 1952: an interval for the share of the values below the quantile, read back off the sorted values."""
    numbers, count = values.to_numpy(float), patients.nunique()
    value, ci = float(np.quantile(numbers, share)), None
    if count >= FEWEST_PATIENTS:
        # With ties at the quantile, one of the two sides can hold every value, and so not vary.
        variance = max(_variance_of_mean(side, patients) for side in (numbers <= value, numbers < value))
        low, high = share_interval(share, variance, count - 1, np.bincount(numbered(patients)))
        # An end that lies beyond the most extreme patient cannot be read off the data.
        if max(share, 1 - share) ** count < TAIL:
            ci = [float(np.quantile(numbers, low, method="lower")), float(np.quantile(numbers, high, method="higher"))]
    return _estimated(value, ci, patients)


def _variance_of_mean(values: np.ndarray, patients: Patients) -> float:
    """By the jackknife, which leaves out each patient in turn."""
    numbers = numbered(patients)
    without_each = (values.sum() - np.bincount(numbers, values)) / (len(values) - np.bincount(numbers))
    return float(without_each.var() * (len(without_each) - 1))


def _estimated(value: float, ci: Interval, patients: pd.Series) -> dict[str, Any]:
    return {"value": value, "ci": ci, "n": len(patients), "patients": patients.nunique()}
