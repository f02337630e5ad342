"""castgan's look at its own result, with the gate's maps of where the cast and the bones lie."""

from dataclasses import dataclass

import cv2
import numpy as np

from castgan.imaging.geometry import Placement, resize

SIDE_PX = 320
SURELY_CAST, MAYBE_CAST = 0.8, 0.15
REACH_PX = 12  # beyond the mapped cast, for loose ends and the halo of a wall
THINNEST_VEIL, LEAST_VEILED = 0.01, 0.2  # in grey, and as a share of the mapped cast
FAINTEST_WALL, MOST_WALL_LEFT = 0.02, 2 / 3
MOST_STRAY = 0.3  # of the change's energy

# Shares of the mapped bone. The map can take a bright slab for bone, but seldom anything dim.
SURELY_BONE, MOST_LOST = 0.7, 0.05
MAYBE_BONE, DIM_GREY, MOST_DIM_LOST = 0.3, 0.3, 0.01
AIR_GREY, MOST_AS_DARK_AS_AIR = 0.1, 0.04
FAINT_GREY, BRIGHT_GREY, HALO_PX = 0.2, 0.4, 15

BONE_BAND_PX = (1.5, 6)  # finer is the cast's grain, and coarser is its veil
NEIGHBOURHOOD_PX = 4
FAINTEST_STRUCTURE, LEAST_KEPT = 0.008, 0.35


@dataclass(frozen=True)
class Verdict:
    result: np.ndarray
    """Changed only where the cast is."""
    objection: str = ""


def check(before: np.ndarray, after: np.ndarray, maps: np.ndarray) -> Verdict:
    """`before` and `after` are in the standard view."""
    shape = Placement(before.shape, SIDE_PX).scaled_shape
    small, change, cast, bone = (resize(image, shape) for image in (before, after - before, *maps))
    allowed = _cast_region(cast)
    if not allowed.any():
        return Verdict(before, "no cast could be located in it")
    if not _lifts_a_veil(change, cast > 0.5):
        return Verdict(before, "the model finds next to nothing to remove")
    if np.square(change * (1 - allowed)).sum() > MOST_STRAY * np.square(change).sum():
        return Verdict(before, "the model would change much that is not cast")
    if _share(small < AIR_GREY, of=np.where(cast > 0.5, bone, 0)) > MOST_AS_DARK_AS_AIR:
        allowed *= _near_bright(small)  # under a narrow window, faint bone cannot be told from the cast's grain
    allowed *= 1 - _possible_fingers(small, change, cast, bone)
    shown, left = _structure(small), _structure(small + allowed * change)
    if _erases_bone(shown, left, bone, is_dim=_blur(small, 3) < DIM_GREY):
        return Verdict(before, "the model would erase bone")
    if _walls_left(shown, left, cast, bone) > MOST_WALL_LEFT:
        return Verdict(before, "most of the cast would stay")
    return Verdict(before + cv2.resize(allowed, before.shape[::-1]) * (after - before))


def _cast_region(cast: np.ndarray) -> np.ndarray:
    """From 0 to 1: what may be cast, as far as it joins what surely is."""
    _, parts = cv2.connectedComponents((cast > MAYBE_CAST).view(np.uint8))
    region = np.isin(parts, parts[cast > SURELY_CAST])
    distance_px = cv2.distanceTransform((~region).view(np.uint8), cv2.DIST_L2, 3)
    return (2 - distance_px / REACH_PX).clip(0, 1)


def _lifts_a_veil(change: np.ndarray, cast: np.ndarray) -> bool:
    """A cast veils the limb. If only a strip is gone, that may have been a plate, and if nothing is, the cast stays."""
    is_veiled = _blur(np.abs(change), 1) > THINNEST_VEIL
    return bool(-change[cast].mean() >= THINNEST_VEIL and is_veiled[cast].mean() >= LEAST_VEILED)


def _near_bright(image: np.ndarray) -> np.ndarray:
    return _blur((_brightest_near(image, HALO_PX) > BRIGHT_GREY).astype(np.float32), HALO_PX / 6)


def _possible_fingers(image: np.ndarray, change: np.ndarray, cast: np.ndarray, bone: np.ndarray) -> np.ndarray:
    """From 0 to 1: faint things that would go, beside dim bones or beyond the cast. The bone map misses them."""
    brightest = _brightest_near(image, 5)
    is_near_dim_bone = _brightest_near(np.where(brightest < DIM_GREY, bone, 0), 2 * REACH_PX + 1) > MAYBE_BONE
    is_taken = (is_near_dim_bone | (cast < SURELY_CAST)) & (brightest < FAINT_GREY) & (change < -THINNEST_VEIL)
    return (2 * _blur(is_taken.astype(np.float32), 1.5)).clip(0, 1)


def _walls_left(shown: np.ndarray, left: np.ndarray, cast: np.ndarray, bone: np.ndarray) -> float:
    """The share that stays of the cast's bright ridges. It goes by area, or a side marker would decide."""
    walls = (cast > SURELY_CAST) & (bone < MAYBE_BONE) & (shown > FAINTEST_WALL)
    return _share(left > shown / 2, of=walls)


def _erases_bone(shown: np.ndarray, left: np.ndarray, bone: np.ndarray, is_dim: np.ndarray) -> bool:
    def is_lost(within: np.ndarray) -> np.ndarray:
        strength, kept = (_blur(np.where(within, shown * other, 0), NEIGHBOURHOOD_PX) for other in (shown, left))
        return (strength > FAINTEST_STRUCTURE**2) & (kept < LEAST_KEPT * strength)

    surely, maybe = bone > SURELY_BONE, bone > MAYBE_BONE
    return _share(is_lost(surely), of=surely) > MOST_LOST or _share(is_lost(maybe) & is_dim, of=maybe) > MOST_DIM_LOST


def _brightest_near(image: np.ndarray, side_px: int) -> np.ndarray:
    return cv2.dilate(_blur(image, 1), np.ones((side_px, side_px), np.uint8))


def _structure(image: np.ndarray) -> np.ndarray:
    return _blur(image, BONE_BAND_PX[0]) - _blur(image, BONE_BAND_PX[1])


def _share(part: np.ndarray, of: np.ndarray) -> float:
    return float(of[part].sum() / max(of.sum(), 1))


def _blur(image: np.ndarray, sigma_px: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma_px)
