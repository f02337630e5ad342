"""A detector's scores under many weightings of the images at once, as resampling and swapping patients need them."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy import sparse

from castgan.scoring.boxes import IOU_THRESHOLDS, RECALLS, Matches

FALSE_ALARMS = 0.25  # for each image
SHOWN_CONFIDENCE = 0.25  # ultralytics' default
AVERAGE_PRECISIONS = ("ap50", "ap50_95")
OF_SHOWN_BOXES = ("precision", "recall", "f1")
TRAPEZOIDS = np.trapezoid(np.eye(len(RECALLS)), RECALLS)


class Ranking:
    """Found boxes, the most confident first. A `Swappable` scorer of AP, of `sensitivity`, and of the confident boxes.

    `images` and `confidences` are (boxes,), and `hits` is (boxes, IoU thresholds). Sensitivity is the share of the true
    boxes that are found before there are more than `false_alarms` for each image.
    """

    def __init__(
        self,
        true_counts: np.ndarray,
        images: np.ndarray,
        confidences: np.ndarray,
        hits: np.ndarray,
        false_alarms: float = FALSE_ALARMS,
    ) -> None:
        order = np.argsort(-confidences, kind="stable")
        self.images, self.confidences, self.hits = images[order], confidences[order], hits[order]
        self.true_counts, self.false_alarms = true_counts, false_alarms
        # Scores change only at a hit, so the boxes between two such places are counted together.
        self._hit_ranks = [np.flatnonzero(column) for column in self.hits.T]
        self._tie_ends = np.unique(self._last_of_tie(self._hit_ranks[0]))
        self._places = np.unique(np.concatenate([*self._hit_ranks, self._tie_ends]))
        stretches = np.searchsorted(self._places, np.arange(len(order)))
        shape = len(self._places) + 1, len(true_counts)
        self._between = sparse.csr_array((np.ones(len(order), np.int32), (stretches, self.images)), shape)[:-1]

    @classmethod
    def of(cls, matches: Matches, false_alarms: float = FALSE_ALARMS) -> Self:
        hits = np.zeros((len(matches.images), len(IOU_THRESHOLDS)), bool)
        for column, ranks in zip(hits.T, matches.hit_ranks, strict=True):
            column[ranks] = True
        return cls(matches.true_counts, matches.images, matches.confidences, hits, false_alarms)

    def scores(self, weights: np.ndarray, metrics: Sequence[str]) -> np.ndarray:
        weights = weights.astype(np.int32, copy=False)
        true, reported = weights @ self.true_counts, self._reported(weights)
        levels = len(IOU_THRESHOLDS) if "ap50_95" in metrics else 1
        areas = self._precisions(weights, reported, true.clip(1), levels) @ TRAPEZOIDS
        found = {"ap50": areas[0], "ap50_95": areas.mean(axis=0)}
        if "sensitivity" in metrics:
            found["sensitivity"] = self._found_within_limit(weights, reported) / true.clip(1)
        if set(metrics) & set(OF_SHOWN_BOXES):
            found |= self._of_shown_boxes(weights, true)
        return np.where(true[:, None] > 0, np.column_stack([found[metric] for metric in metrics]), np.nan)

    def trials(self, metric: str, rows: np.ndarray) -> np.ndarray:
        if metric == "precision":
            return self._per_image(self.confidences >= SHOWN_CONFIDENCE)[rows]
        return self.true_counts[rows]

    def differs(self, other: Self) -> np.ndarray:
        return (self._summary() != other._summary()).any(axis=0)

    def followed_by(self, other: Self) -> Self:
        """Two detectors' confidences mean different things, so each box's place in its own ranking stands in."""
        places = [each._last_of_tie(np.arange(len(each.images))) for each in (self, other)]
        return type(self)(
            np.tile(self.true_counts, 2),
            np.concatenate([self.images, other.images + len(self.true_counts)]),
            -np.concatenate(places),
            np.concatenate([self.hits, other.hits]),
            self.false_alarms,
        )

    def curve(self) -> tuple[np.ndarray, np.ndarray]:
        """Recall, and the best precision beyond it at an IoU of 0.5."""
        everyone = np.ones((1, len(self.true_counts)), np.int32)
        return RECALLS, self._precisions(everyone, self._reported(everyone), everyone @ self.true_counts, 1)[0, 0]

    def least_confidence(self, counted: np.ndarray) -> float:
        """The lowest threshold at which the counted images keep to `false_alarms`. Infinite if there is none."""
        is_counted = counted[self.images]
        false = (is_counted & ~self.hits[:, 0]).cumsum()[self._last_of_tie(np.arange(len(self.images)))]
        return float(self.confidences[is_counted & (false <= self._allowed(counted.sum()))].min(initial=np.inf))

    def _reported(self, weights: np.ndarray) -> np.ndarray:
        """(weightings, places): the boxes down to each place."""
        return np.ascontiguousarray((self._between @ weights.T).T).cumsum(axis=1, dtype=np.int32)

    def _precisions(self, weights: np.ndarray, reported: np.ndarray, true: np.ndarray, levels: int) -> np.ndarray:
        """(levels, weightings, 101): the best precision beyond each of `RECALLS`."""
        nearest = np.rint(RECALLS * true[:, None])
        not_beyond = (nearest - (nearest / true[:, None] > RECALLS)).astype(int)  # the most hits at each recall
        # Shifted so that the rows make one sorted array, which a single search serves.
        shifts = np.arange(len(weights))[:, None] * (true.max() + 2)
        wanted, curves = (not_beyond + shifts).ravel(), []
        for ranks in self._hit_ranks[:levels]:
            # Each row ends in a hit beyond every recall, with a precision of 0.
            right, precision = np.empty((len(weights), len(ranks) + 1), int), np.zeros((len(weights), len(ranks) + 1))
            weights.take(self.images[ranks], axis=1).cumsum(axis=1, out=right[:, :-1])
            right[:, -1] = true + 1
            np.divide(right[:, :-1], self._at(reported, ranks).clip(1), out=precision[:, :-1])
            right += shifts
            curves.append(np.maximum.reduceat(precision.ravel(), np.searchsorted(right.ravel(), wanted, "right")))
        stretches = np.reshape(curves, (levels, len(weights), len(RECALLS)))
        return np.maximum.accumulate(stretches[..., ::-1], axis=-1)[..., ::-1]

    def _found_within_limit(self, weights: np.ndarray, reported: np.ndarray) -> np.ndarray:
        """No threshold can part boxes of one confidence, so only the end of a tie counts."""
        ranks = self._hit_ranks[0]
        right = weights.take(self.images[ranks], axis=1).cumsum(axis=1)
        right = right.take(np.searchsorted(ranks, self._tie_ends, "right") - 1, axis=1)
        is_within = self._at(reported, self._tie_ends) - right <= self._allowed(weights.sum(axis=1, keepdims=True))
        return (right * is_within).max(axis=1, initial=0)

    def _of_shown_boxes(self, weights: np.ndarray, true: np.ndarray) -> dict[str, np.ndarray]:
        is_shown = self.confidences >= SHOWN_CONFIDENCE
        right, shown = weights @ self._per_image(is_shown & self.hits[:, 0]), weights @ self._per_image(is_shown)
        with np.errstate(invalid="ignore"):
            return {"precision": right / shown, "recall": right / true, "f1": 2 * right / (shown + true)}

    def _allowed(self, images: np.ndarray) -> np.ndarray:
        return self.false_alarms * images + 1e-9  # 0.29 * 100 is less than 29

    def _at(self, reported: np.ndarray, ranks: np.ndarray) -> np.ndarray:
        return reported.take(np.searchsorted(self._places, ranks), axis=1)

    def _last_of_tie(self, ranks: np.ndarray) -> np.ndarray:
        return np.searchsorted(-self.confidences, -self.confidences[ranks], "right") - 1

    def _per_image(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.images, values, len(self.true_counts))

    def _summary(self) -> np.ndarray:
        return np.array([self._per_image(self.confidences * each) for each in (1, self.hits.sum(axis=1))])
