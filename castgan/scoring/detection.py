"""Compare detectors on the same images: casts and cast-free images apart, and fracture by fracture."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from castgan.scoring.boxes import CONFIDENCE, Matches, by_confidence, hits, iou
from castgan.scoring.comparison import Contrasts, Pair, compare
from castgan.scoring.ranking import AVERAGE_PRECISIONS, FALSE_ALARMS, Ranking
from castgan.scoring.statistics import Patients

METRICS = (*AVERAGE_PRECISIONS, "sensitivity")
ALL, CASTS, CAST_FREE = "all", "cast", "cast-free"
GROUPS = {ALL: "all images", CASTS: "casts", CAST_FREE: "cast-free images"}
Boxes = Sequence[np.ndarray]
"""Those of each image."""


class Detections:
    """What each condition found in one test set. A condition has boxes for each training seed.

    `cast` is each image's flag, as in a manifest. `false_alarms` is the number for each image at which sensitivity
    is read, and at which a fracture counts as found.
    """

    def __init__(
        self,
        truths: Boxes,
        found: Mapping[str, Sequence[Boxes]],
        patients: Patients,
        cast: Sequence[str] | pd.Series,
        false_alarms: float = FALSE_ALARMS,
    ) -> None:
        self.truths, self.found, self.patients = truths, found, patients
        self.rankings = {
            name: [Ranking.of(Matches(truths, boxes), false_alarms) for boxes in seeds] for name, seeds in found.items()
        }
        self.fractures = np.array([(row, box) for row, boxes in enumerate(truths) for box in range(len(boxes))], int)
        """(fractures, 2): each one's image, and its place among that image's true boxes."""
        flags = np.asarray(cast)
        groups = {ALL: np.ones(len(flags), bool), CASTS: flags == "1", CAST_FREE: flags == "0"}
        self.groups = {name: rows for name, rows in groups.items() if rows[self.fractures[:, 0]].any()}
        self._claims = {name: _claiming_confidences(truths, seeds[0]) for name, seeds in found.items()}

    def summary(self, contrasts: Contrasts, primary_group: str = ALL) -> dict[str, dict[str, Any]]:
        """For each group of images that holds a fracture. Only the primary group's contrasts are tested."""
        found = {}
        for group, rows in self.groups.items():
            own = contrasts if group == primary_group else Contrasts(contrasts.pairs)
            found[group] = compare(self.rankings, self.patients, METRICS, own, rows) | {
                "boxes": int(rows[self.fractures[:, 0]].sum()),
                "fractures": [self._changes(pair, group) for pair in contrasts.pairs],
            }
        return found

    def threshold(self, name: str, group: str) -> float:
        """The confidence from which the first seed's boxes count in that group."""
        return self.rankings[name][0].least_confidence(self.groups[group])

    def gained(self, pair: Pair, group: str) -> np.ndarray:
        """The rows of `fractures` that the second condition finds and the first misses."""
        return self.fractures[self._is_found(pair[1], group) & ~self._is_found(pair[0], group)]

    def _is_found(self, name: str, group: str) -> np.ndarray:
        return (self._claims[name] >= self.threshold(name, group)) & self.groups[group][self.fractures[:, 0]]

    def _changes(self, pair: Pair, group: str) -> dict[str, Any]:
        first, second = pair
        gained, lost = len(self.gained(pair, group)), len(self.gained((second, first), group))
        both = int(self._is_found(first, group).sum()) - lost
        neither = int(self.groups[group][self.fractures[:, 0]].sum()) - both - gained - lost
        return {"first": first, "second": second, "gained": gained, "lost": lost, "both": both, "neither": neither}


def _claiming_confidences(truths: Boxes, predictions: Boxes) -> np.ndarray:
    """For each true box, the confidence of the found box that claims it at an IoU of 0.5, or else -1."""
    confidences = []
    for truth, found in zip(truths, map(by_confidence, predictions), strict=True):
        claims = np.full(len(truth), -1.0)
        for box in found[hits(truth, found)[:, 0]]:
            claims[np.where(claims < 0, iou(truth, box[None])[:, 0], 0).argmax()] = box[CONFIDENCE]
        confidences.append(claims)
    return np.concatenate(confidences)
