"""Summaries, intervals and tests of scores that several methods earned on the same images."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

RESAMPLES = 2000
Statistic = Callable[[np.ndarray], Any]


def quartiles(values: Sequence[float] | np.ndarray | pd.Series) -> dict[str, float]:
    first, median, third = np.percentile(values, [25, 50, 75]).tolist()
    return {"median": median, "q1": first, "q3": third, "iqr": third - first}


def patient_weights(patients: Sequence[str] | pd.Series, count: int = RESAMPLES) -> Iterator[np.ndarray]:
    """How often each row is in each bootstrap resample. Patients are drawn whole, since their images are alike."""
    codes, unique = pd.factorize(np.asarray(patients))
    random = np.random.default_rng(0)
    for _ in range(count):
        yield np.bincount(random.integers(len(unique), size=len(unique)), minlength=len(unique))[codes]


def patient_resamples(patients: Sequence[str] | pd.Series) -> Iterator[np.ndarray]:
    """The same as row numbers."""
    return (np.repeat(np.arange(len(weights)), weights) for weights in patient_weights(patients))


def interval(replicates: Sequence[float] | np.ndarray | pd.Series) -> list[float]:
    return np.percentile(replicates, [2.5, 97.5]).tolist()


def estimate(values: pd.Series, patients: pd.Series, statistic: Statistic = np.median) -> dict[str, Any]:
    """`statistic` of the values, with its 95% interval over patients and the size of the data."""
    numbers = values.to_numpy(float)
    replicates = [statistic(numbers[rows]) for rows in patient_resamples(patients)]
    return {
        "value": float(statistic(numbers)),
        "ci": interval(replicates),
        "n": len(numbers),
        "patients": patients.nunique(),
    }


def estimate_share(successes: pd.Series, patients: pd.Series) -> dict[str, Any]:
    """A bootstrap of 12 out of 12 would claim certainty, so this is Wilson's interval, counting patients."""
    share, trials, z = float(successes.mean()), patients.nunique(), float(stats.norm.ppf(0.975))
    reach = z * (share * (1 - share) / trials + (z / (2 * trials)) ** 2) ** 0.5
    ci = [(share + z * z / (2 * trials) + sign * reach) / (1 + z * z / trials) for sign in (-1, 1)]
    return {"value": share, "ci": ci, "n": len(successes), "patients": trials}


def paired_differences(scores: pd.DataFrame, patients: pd.Series) -> list[dict[str, Any]]:
    """For each two columns: the median difference, its 95% interval, and a p-value with Holm's correction."""
    pairs = list(combinations(scores.columns, 2))
    differences = np.column_stack([scores[second] - scores[first] for first, second in pairs])
    replicates = np.array([np.median(differences[rows], axis=0) for rows in patient_resamples(patients)])
    return _tested(pairs, np.median(differences, axis=0), replicates)


def contrasts(values: pd.Series, replicates: pd.DataFrame, pairs: Sequence[tuple[str, str]]) -> list[dict[str, Any]]:
    """The same for figures of a whole test set, from their values on the same resamples."""
    firsts, seconds = ([pair[side] for pair in pairs] for side in (0, 1))
    differences = (table[seconds].to_numpy() - table[firsts].to_numpy() for table in (values, replicates))
    return _tested(pairs, *differences)


def _tested(pairs: Sequence[tuple[str, str]], differences: np.ndarray, replicates: np.ndarray) -> list[dict[str, Any]]:
    on_rarer_side = np.minimum((replicates <= 0).sum(axis=0), (replicates >= 0).sum(axis=0))
    corrected = holm(np.minimum(2 * (on_rarer_side + 1) / (len(replicates) + 1), 1))
    return [
        {
            "first": first,
            "second": second,
            "difference": float(differences[index]),
            "ci": interval(replicates[:, index]),
            "p_holm": float(corrected[index]),
        }
        for index, (first, second) in enumerate(pairs)
    ]


def holm(p_values: np.ndarray) -> np.ndarray:
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(stepped, 1)[np.argsort(order)]


def rank_tests(scores: pd.DataFrame) -> dict[str, Any]:
    """The paper's tests, which take images as independent. A figure is None where the data cannot give it."""
    pairs = list(combinations(scores.columns, 2))
    samples = dict(scores.items()) | {f"{second} - {first}": scores[second] - scores[first] for first, second in pairs}
    with warnings.catch_warnings(action="ignore"):  # too few images, or no differences
        friedman = stats.friedmanchisquare(*scores.to_numpy().T) if len(pairs) > 1 else (np.nan, np.nan)
        shapiro = {name: _finite(stats.shapiro(values).pvalue) for name, values in samples.items()}
        wilcoxon = [
            stats.wilcoxon(scores[a], scores[b]).pvalue if scores[a].ne(scores[b]).any() else 1.0 for a, b in pairs
        ]
    return {
        "shapiro_wilk_p": shapiro,
        "friedman": {"statistic": _finite(friedman[0]), "p": _finite(friedman[1])},
        "wilcoxon": [
            {"first": first, "second": second, "p": float(p), "p_bonferroni": min(float(p) * len(pairs), 1)}
            for (first, second), p in zip(pairs, wilcoxon, strict=True)
        ],
    }


def _finite(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None
