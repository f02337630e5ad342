"""What happens to fine structure: the detail that is kept, and the dark lines that appear."""

import cv2
import numpy as np
from skimage.feature import hessian_matrix, hessian_matrix_eigvals
from skimage.measure import label, regionprops

BONE_LIKELIHOOD = 0.015**2
FINE_SIGMA_PX = 2
LINE_SIGMA_PX = 1.5
LINE_DEPTH = 0.006  # the curvature of a line about 0.02 deep and 3 pixels wide
LINE_LENGTH_PX = 15
VISIBLE_CORRELATION, VISIBLE_GREY = 0.6, 0.008
LOST_BELOW = 0.3  # of the contrast


def detail_kept(image: np.ndarray, reference: np.ndarray, mask: np.ndarray) -> float:
    """How much of the reference's fine detail `image` holds within `mask`: the slope of one on the other."""
    found, wanted = (
        (picture - cv2.GaussianBlur(picture, (0, 0), FINE_SIGMA_PX))[mask] for picture in (image, reference)
    )
    return float((found * wanted).sum() / max((wanted * wanted).sum(), 1e-12))


def largest_loss(before: np.ndarray, after: np.ndarray, bones: np.ndarray, mask: np.ndarray) -> float:
    """The largest piece, as a share of `mask`, where `before` shows the pattern of `bones` and `after` does not."""
    side_px = max(mask.shape)

    def shared(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(first * second * mask, (0, 0), side_px / 60)

    before, after, bones = (
        cv2.GaussianBlur(image, (0, 0), side_px / 300) - cv2.GaussianBlur(image, (0, 0), side_px / 60)
        for image in (before, after, bones)
    )
    in_before, own, other = shared(before, bones), shared(before, before), shared(bones, bones)
    is_visible = (in_before > VISIBLE_CORRELATION * np.sqrt(own * other)) & (own > VISIBLE_GREY**2)
    pieces = label(mask & is_visible & (shared(after, bones) < LOST_BELOW * in_before))
    return float(np.bincount(pieces.ravel(), minlength=2)[1:].max() / max(mask.sum(), 1))


def new_dark_lines(image: np.ndarray, target: np.ndarray, mask: np.ndarray) -> int:
    """The number of long, thin, dark lines within `mask` that have no trace in the target."""
    traces = cv2.dilate(_line_depth(target), np.ones((3, 3))) > LINE_DEPTH / 2
    lines = label((_line_depth(image) > LINE_DEPTH) & ~traces & mask)
    return sum(line.axis_major_length >= LINE_LENGTH_PX for line in regionprops(lines))


def _line_depth(image: np.ndarray) -> np.ndarray:
    """Curvature across a valley, less the curvature along it, so that spots do not count."""
    curvatures = hessian_matrix(image, LINE_SIGMA_PX, mode="nearest", use_gaussian_derivatives=False)
    across, along = hessian_matrix_eigvals(curvatures)
    return (across - np.abs(along)) * LINE_SIGMA_PX**2
