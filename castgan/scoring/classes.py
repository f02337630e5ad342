"""Scores of a classifier. `answers` and `probabilities` are (images, classes)."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import stats
from sklearn import metrics

METRICS = ("accuracy", "precision", "recall", "specificity", "f1", "auc")


@dataclass(frozen=True)
class Predictions:
    """A `Swappable` scorer. Each score is a mean over the classes for which it is defined."""

    answers: np.ndarray
    probabilities: np.ndarray
    chosen: np.ndarray

    @classmethod
    def of(cls, answers: np.ndarray, probabilities: np.ndarray, threshold: float = 0.5) -> Self:
        return cls(answers > 0, probabilities, probabilities >= threshold)

    def scores(self, weights: np.ndarray, metrics: Sequence[str]) -> np.ndarray:
        (tn, fp), (fn, tp) = self.confusions(weights)
        with warnings.catch_warnings(action="ignore"):  # what is not defined is NaN
            found = {"accuracy": (tp + tn) / (tp + tn + fp + fn), "precision": tp / (tp + fp), "recall": tp / (tp + fn)}
            found |= {"specificity": tn / (tn + fp), "f1": 2 * tp / (2 * tp + fp + fn)}
            found["auc"] = _weighted_aucs(self.answers, self.probabilities, weights)
            return np.column_stack([np.nanmean(found[metric], axis=1) for metric in metrics])

    def confusions(self, weights: np.ndarray) -> np.ndarray:
        """(2, 2, weightings, classes): the truth down and the choice across."""
        truths, choices = (~self.answers, self.answers), (~self.chosen, self.chosen)
        return np.array([[weights @ (truth & choice).astype(float) for choice in choices] for truth in truths])

    def trials(self, metric: str, rows: np.ndarray) -> np.ndarray:
        """Those of the rarest class or answer, since a mean over classes is no surer than its weakest part."""
        answers = self.answers[rows]
        kinds = {
            "accuracy": np.ones_like(answers),
            "precision": self.chosen[rows],
            "specificity": ~answers,
            "auc": np.hstack([answers, ~answers]),
        }.get(metric, answers)
        return kinds[:, np.where(kinds.any(axis=0), kinds.sum(axis=0), np.inf).argmin()]

    def differs(self, other: Self) -> np.ndarray:
        return ((self.probabilities != other.probabilities) | (self.chosen != other.chosen)).any(axis=1)

    def followed_by(self, other: Self) -> Self:
        """Two networks' probabilities mean different things, so their ranks stand in."""
        ranks = np.vstack([stats.rankdata(each.probabilities, axis=0) for each in (self, other)])
        return type(self)(np.vstack([self.answers] * 2), ranks, np.vstack([self.chosen, other.chosen]))


def macro_auc(answers: np.ndarray, scores: np.ndarray) -> float:
    """The mean over the classes that have both answers."""
    aucs = class_aucs(answers, scores)
    return float(np.nanmean(aucs)) if np.isfinite(aucs).any() else np.nan


def class_aucs(answers: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return _weighted_aucs(answers > 0, scores, np.ones((1, len(answers))))[0]


def roc(answers: np.ndarray, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return metrics.roc_curve(answers, probabilities)[:2]


def nearest_corner_threshold(answers: np.ndarray, probabilities: np.ndarray) -> float:
    """The threshold of the ROC point nearest to (0, 1)."""
    false_share, true_share, thresholds = (values[1:] for values in metrics.roc_curve(answers, probabilities))
    return float(thresholds[np.hypot(false_share, 1 - true_share).argmin()])


def _weighted_aucs(answers: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(weightings, classes): the chance that a positive outranks a negative, with a tie as a half."""
    aucs = []
    for truth, score in zip(answers.T, scores.T, strict=True):
        order = np.argsort(score)
        ordered, ties = weights.take(order, axis=1), np.unique(score[order], return_index=True)[1]
        positives, negatives = (np.add.reduceat(ordered * side[order], ties, axis=1) for side in (truth, ~truth))
        outranked = (positives * (negatives.cumsum(axis=1) - negatives / 2)).sum(axis=1)
        with np.errstate(invalid="ignore"):
            aucs.append(outranked / positives.sum(axis=1) / negatives.sum(axis=1))
    return np.column_stack(aucs)
