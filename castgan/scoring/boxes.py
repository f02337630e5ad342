"""Average precision, as ultralytics defines it, for any weighting of the images.

Boxes are (N, 6): left, top, right and bottom as shares of the image's size, then the confidence and the class.
"""

from collections.abc import Sequence

import numpy as np

CONFIDENCE, CLASS = 4, 5
NO_BOXES = np.empty((0, 6))
LEAST_CONFIDENCE, NMS_IOU, MOST_BOXES = 0.001, 0.6, 300
IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10, dtype=np.float32)
RECALLS = np.linspace(0, 1, 101)


def iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(N, M) overlaps. Stretching an image does not change them, so its size is not needed."""
    first, second = first[:, None, :4], second[None, :, :4]
    sides = np.minimum(first[..., 2:], second[..., 2:]) - np.maximum(first[..., :2], second[..., :2])
    shared = sides.clip(0).prod(axis=-1)
    areas = [(boxes[..., 2:] - boxes[..., :2]).prod(axis=-1) for boxes in (first, second)]
    return shared / (areas[0] + areas[1] - shared + 1e-12)


def hits(truth: np.ndarray, found: np.ndarray) -> np.ndarray:
    """(N, 10): whether each found box, the most confident first, claims a true one at each IoU threshold."""
    overlaps, thresholds = iou(truth, found), np.arange(len(IOU_THRESHOLDS))
    claims, claimed = (np.zeros((len(boxes), len(thresholds)), bool) for boxes in (found, truth))
    for box in np.flatnonzero((overlaps >= IOU_THRESHOLDS[0]).any(axis=0)):
        free = np.where(claimed, 0, overlaps[:, box, None])
        claims[box] = free.max(axis=0) >= IOU_THRESHOLDS
        claimed[free.argmax(axis=0), thresholds] |= claims[box]
    return claims


def by_confidence(boxes: np.ndarray) -> np.ndarray:
    return boxes[np.argsort(-boxes[:, CONFIDENCE], kind="stable")]


class Matches:
    """One class's boxes, matched and ranked once. A resample only changes how often each image counts."""

    def __init__(self, truths: Sequence[np.ndarray], predictions: Sequence[np.ndarray]) -> None:
        predictions = [by_confidence(boxes) for boxes in predictions]
        self.true_counts = np.array([len(boxes) for boxes in truths])
        confidences = np.concatenate(predictions)[:, CONFIDENCE]
        order = np.argsort(-confidences, kind="stable")
        self.confidences = confidences[order]
        self.images = np.repeat(np.arange(len(truths)), [len(boxes) for boxes in predictions])[order]
        all_hits = np.concatenate([hits(*pair) for pair in zip(truths, predictions, strict=True)])[order]
        self.hit_ranks = [np.flatnonzero(column) for column in all_hits.T]


def fuse(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Join two views of one image: boxes that overlap are averaged, and a box in only one has half its confidence."""
    first, second = by_confidence(first), by_confidence(second)
    overlaps, fused, single = iou(first, second), [], np.ones(len(second), bool)
    for box, overlap in zip(first, overlaps, strict=True):
        group = [box]
        if len(partners := np.flatnonzero(single & (overlap > NMS_IOU))):
            partner = partners[overlap[partners].argmax()]
            single[partner] = False
            group.append(second[partner])
        confidences = np.array(group)[:, CONFIDENCE]
        fused.append([*np.average(group, axis=0, weights=confidences)[:4], confidences.sum() / 2, box[CLASS]])
    return by_confidence(np.concatenate([np.reshape(fused, (-1, 6)), second[single] * [1, 1, 1, 1, 0.5, 1]]))
