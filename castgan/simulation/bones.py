"""Where in a limb the bones are likely to be."""

import cv2
import numpy as np

from castgan.simulation.fields import blur, ramp
from castgan.simulation.limb import Limb

WALL_DEPTH_MM, SKIN_DEPTH_MM = 13, 3
CORTEX_MM, SURROUNDINGS_MM = 1.5, 9
BRIGHTEST_RIDGE = 0.05  # in grey; a brighter one is no likelier to be bone
NEAR_SKIN_WEIGHT = 4
FAINTEST_BONE = 0.012  # in grey, above its surroundings
WIDEST_BONE_MM = 26


def bone_likelihood(image: np.ndarray, limb: Limb) -> np.ndarray:
    """High on what is brighter than its surroundings and too deep in the limb to be a cast's wall."""
    ridges = _ridges(image, blur(image, SURROUNDINGS_MM * limb.px_per_mm), limb)
    return np.where(limb.maps[..., 0] < -WALL_DEPTH_MM, ridges, 0)


def bare_bone_likelihood(clean: np.ndarray, limb: Limb) -> np.ndarray:
    """For a limb with no cast. Bone just under the skin counts most, since a wall will lie beside it."""
    outside, reach_px = limb.maps[..., 0], SURROUNDINGS_MM * limb.px_per_mm
    inside = (outside < -SKIN_DEPTH_MM).astype(np.float32)
    tissue = blur(clean * inside, reach_px) / (blur(inside, reach_px) + 1e-3)  # with air, the skin would stand out
    return _ridges(clean, tissue, limb) * inside * np.where(outside > -WALL_DEPTH_MM, NEAR_SKIN_WEIGHT, 1)


def without_bones(clean: np.ndarray, limb: Limb) -> np.ndarray:
    """The limb as soft tissue alone."""
    width_px = 2 * round(WIDEST_BONE_MM * limb.px_per_mm / 4) + 1
    small = cv2.pyrDown(clean)
    opened = cv2.morphologyEx(small, cv2.MORPH_OPEN, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width_px,) * 2))
    tissue = cv2.resize(blur(opened, width_px / 5), clean.shape[::-1])
    return clean + ramp(-limb.maps[..., 0] / SKIN_DEPTH_MM) * (tissue - clean)


def _ridges(image: np.ndarray, surroundings: np.ndarray, limb: Limb) -> np.ndarray:
    return (blur(image, max(CORTEX_MM * limb.px_per_mm, 1)) - surroundings).clip(0, BRIGHTEST_RIDGE) ** 2
