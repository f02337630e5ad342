"""castgan's look at its own result, with the gate's maps of where the cast and the bones lie."""

from dataclasses import dataclass

import cv2
import numpy as np

from castgan.imaging.geometry import Placement, resize

SIDE_PX = 320
SURE_OF_CAST, MAYBE_CAST = 0.8, 0.15
REACH_PX = 12  # beyond the mapped cast, for loose ends and the halo of a wall
LARGEST_STRAY_SHARE = 0.3
SURE_OF_BONE = 0.5
BONE_BAND_PX = (1.5, 6)  # finer is the cast's grain, and coarser is its veil
NEIGHBOURHOOD_PX = 4
FAINTEST_BONE = 0.008
LEAST_KEPT = 0.35
LARGEST_LOSS = 0.015


@dataclass(frozen=True)
class Verdict:
    result: np.ndarray
    """Changed only where the cast is."""
    objection: str = ""


def check(before: np.ndarray, after: np.ndarray, maps: np.ndarray) -> Verdict:
    """`before` and `after` are in the standard view."""
    shape = Placement(before.shape, SIDE_PX).scaled_shape
    small_before, small_after, cast, bone = (resize(image, shape) for image in (before, after, *maps))
    allowed = _cast_region(cast)
    energy = np.square(small_after - small_before)
    if not allowed.any():
        return Verdict(before, "no cast could be located in it")
    if (energy * (1 - allowed) ** 2).sum() > LARGEST_STRAY_SHARE * energy.sum():
        return Verdict(before, "the model would change much that is not cast")
    if bone_lost(small_before, small_before + allowed * (small_after - small_before), bone) > LARGEST_LOSS:
        return Verdict(before, "the model would erase bone")
    return Verdict(before + cv2.resize(allowed, before.shape[::-1]) * (after - before))


def _cast_region(cast: np.ndarray) -> np.ndarray:
    """From 0 to 1: what may be cast, as far as it joins what surely is."""
    _, parts = cv2.connectedComponents((cast > MAYBE_CAST).view(np.uint8))
    region = np.isin(parts, parts[cast > SURE_OF_CAST])
    distance_px = cv2.distanceTransform((~region).view(np.uint8), cv2.DIST_L2, 3)
    return (2 - distance_px / REACH_PX).clip(0, 1)


def bone_lost(before: np.ndarray, after: np.ndarray, bone: np.ndarray) -> float:
    """The share of the mapped bone whose visible structure is gone."""
    seen, left = (_blur(image, BONE_BAND_PX[0]) - _blur(image, BONE_BAND_PX[1]) for image in (before, after))
    weight = (bone > SURE_OF_BONE).astype(np.float32)
    strength, kept = (_blur(weight * seen * other, NEIGHBOURHOOD_PX) for other in (seen, left))
    is_lost = (strength > FAINTEST_BONE**2) & (kept < LEAST_KEPT * strength)
    return float((weight * is_lost).sum() / max(weight.sum(), 1))


def _blur(image: np.ndarray, sigma_px: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma_px)
