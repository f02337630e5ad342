"""The papers' own tests. They take images, resamples, networks or classes as independent, so overstate certainty."""

import warnings
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from castgan.scoring.permutation import holm
from castgan.scoring.ranking import AVERAGE_PRECISIONS, Ranking
from castgan.scoring.statistics import patient_weights

PAPER_RESAMPLES = 20


def as_published(conditions: Mapping[str, Sequence[Ranking]], families: Sequence[Sequence[str]]) -> dict[str, Any]:
    """Norris et al.'s 20 resamples of images. Each family of conditions is tested, and corrected, by itself."""
    images = len(next(iter(conditions.values()))[0].true_counts)
    weights = np.concatenate(list(patient_weights(np.arange(images), PAPER_RESAMPLES)))
    scores = {
        name: np.mean([run.scores(weights, AVERAGE_PRECISIONS) for run in conditions[name]], axis=0)
        for family in families
        for name in family
    }
    tables = {
        metric: pd.DataFrame({name: values[:, column] for name, values in scores.items()}).dropna()
        for column, metric in enumerate(AVERAGE_PRECISIONS)
    }
    return {
        "replicates": {metric: table.to_dict("list") for metric, table in tables.items()},
        "rank_tests": [
            {metric: rank_tests(table[list(family)]) for metric, table in tables.items()}
            for family in families
            if len(family) > 1
        ],
    }


def rank_tests(scores: pd.DataFrame) -> dict[str, Any]:
    """Norris et al.'s Methods correct by Bonferroni and their Results by Holm, so here are both.

    A figure is None where the data cannot give it.
    """
    pairs = list(combinations(scores.columns, 2))
    samples = dict(scores.items()) | {f"{second} - {first}": scores[second] - scores[first] for first, second in pairs}
    with warnings.catch_warnings(action="ignore"):  # too few images, or no differences
        friedman = stats.friedmanchisquare(*scores.to_numpy().T) if len(pairs) > 1 else (np.nan, np.nan)
        shapiro = {name: _finite(stats.shapiro(values).pvalue) for name, values in samples.items()}
        wilcoxon = [signed_rank_test((scores[second] - scores[first]).to_numpy()) for first, second in pairs]
    return {
        "shapiro_wilk_p": shapiro,
        "friedman": {"statistic": _finite(friedman[0]), "p": _finite(friedman[1])},
        "wilcoxon": [
            {"first": first, "second": second, "p": p, "p_bonferroni": min(p * len(pairs), 1), "p_holm": p_holm}
            for (first, second), p, p_holm in zip(pairs, wilcoxon, holm(np.array(wilcoxon)).tolist(), strict=True)
        ],
    }


def signed_rank_test(differences: np.ndarray) -> float:
    return float(stats.wilcoxon(differences).pvalue) if differences.any() else 1.0


def sign_test(differences: np.ndarray) -> float:
    signs = np.sign(differences[np.isfinite(differences) & (differences != 0)])
    return float(stats.binomtest(int((signs > 0).sum()), len(signs)).pvalue) if len(signs) else 1.0


def _finite(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None
