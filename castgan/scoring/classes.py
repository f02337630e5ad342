"""Scores of a classifier. `answers` and `probabilities` are (images, classes)."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn import config_context, metrics

from castgan.scoring.detection import METRICS as AVERAGE_PRECISIONS
from castgan.scoring.detection import without_bias
from castgan.scoring.statistics import interval, patient_weights

Scorer = Callable[[np.ndarray], dict[str, float]]
"""From a weight for each image to named scores, which are NaN where they are not defined."""


def macro_auc(answers: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The mean over the classes that have both answers."""
    aucs = class_aucs(answers, scores, weights)
    return float(np.nanmean(aucs)) if np.isfinite(aucs).any() else np.nan


def class_aucs(answers: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    weights = np.ones(len(answers)) if weights is None else weights
    has_both = (weights @ answers > 0) & (weights @ (1 - answers) > 0)
    curves = (
        metrics.roc_curve(truth, score, sample_weight=weights) if ok else None
        for truth, score, ok in zip(answers.T, scores.T, has_both, strict=True)
    )
    return np.array([metrics.auc(*curve[:2]) if curve else np.nan for curve in curves])


def confusions(answers: np.ndarray, chosen: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """(classes, 2, 2): the truth down and the choice across."""
    return metrics.multilabel_confusion_matrix(
        answers.astype(int), chosen.astype(int), sample_weight=weights, labels=[1] if answers.shape[1] == 1 else None
    )


def classification_scorer(answers: np.ndarray, probabilities: np.ndarray, threshold: float = 0.5) -> Scorer:
    """Each score is a mean over the classes for which it is defined."""

    def score(weights: np.ndarray) -> dict[str, float]:
        if not weights.any():
            return dict.fromkeys(("accuracy", "precision", "recall", "specificity", "f1", "auc"), np.nan)
        (tn, fp), (fn, tp) = confusions(answers, probabilities >= threshold, weights).transpose(1, 2, 0)
        shares = {"accuracy": (tp + tn) / weights.sum(), "precision": tp / (tp + fp), "recall": tp / (tp + fn)}
        shares |= {"specificity": tn / (tn + fp), "f1": 2 * tp / (2 * tp + fp + fn)}
        return {name: np.nanmean(values) for name, values in shares.items()} | {
            "auc": macro_auc(answers, probabilities, weights)
        }

    return score


def with_intervals(score: Scorer, patients: pd.Series, counted: Any, resamples: int) -> dict[str, Any]:
    """The scores of the `counted` rows and their 95% intervals over patients, or None where they are not defined."""
    rows = np.flatnonzero(np.broadcast_to(counted, len(patients)))

    def on(weights: np.ndarray | int) -> dict[str, float]:
        everyone = np.zeros(len(patients), int)
        everyone[rows] = weights
        return score(everyone)

    with warnings.catch_warnings(action="ignore"), config_context(assume_finite=True, skip_parameter_validation=True):
        values, replicates = on(1), pd.DataFrame(map(on, patient_weights(patients.iloc[rows], resamples)))
    found: dict[str, Any] = {"images": len(rows), "patients": patients.iloc[rows].nunique()}
    for name, value in values.items():
        defined = np.isfinite(value) and replicates[name].notna().any()
        if defined and name in AVERAGE_PRECISIONS:
            replicates[[name]] = without_bias(replicates[[name]].to_numpy(), np.array(value))
        found |= {
            name: float(value) if defined else None,
            f"{name}_ci": interval(replicates[name].dropna()) if defined else None,
        }
    return found


def roc(answers: np.ndarray, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return metrics.roc_curve(answers, probabilities)[:2]


def nearest_corner_threshold(answers: np.ndarray, probabilities: np.ndarray) -> float:
    """The threshold of the ROC point nearest to (0, 1)."""
    false_share, true_share, thresholds = (values[1:] for values in metrics.roc_curve(answers, probabilities))
    return float(thresholds[np.hypot(false_share, 1 - true_share).argmin()])


def sign_test(differences: np.ndarray) -> float:
    signs = np.sign(differences[np.isfinite(differences) & (differences != 0)])
    return float(stats.binomtest(int((signs > 0).sum()), len(signs)).pvalue) if len(signs) else 1.0
