"""How much of what was taken from an image looks like anatomy."""

import cv2
import numpy as np

from castgan.imaging.geometry import shrunk

SIDE_PX = 384
WORST_PIXELS = 60
RAISED_GREY = 0.04


def anatomy_removed(before: np.ndarray, after: np.ndarray) -> float:
    """In 8-bit grey levels: the strongest lines removed from bone, plus the strongest echo of what stayed."""
    before, after = shrunk(before, SIDE_PX), shrunk(after, SIDE_PX)
    removed = before - after
    bone = (_raised(after) > RAISED_GREY) & (_raised(removed) < 2 * RAISED_GREY)  # and not under a wall
    lines = cv2.blur(_ridges(removed), (3, 3)) * bone
    echo = cv2.blur(_detail(removed) * _detail(after), (11, 11)).clip(0)
    return round(255 * (_worst(lines) + _worst(echo) ** 0.5), 2)


def _raised(image: np.ndarray) -> np.ndarray:
    """The height of what is about as wide as a bone, above its surroundings."""
    return cv2.morphologyEx(cv2.blur(image, (9, 9)), cv2.MORPH_TOPHAT, np.ones((65, 65), np.uint8))


def _detail(image: np.ndarray) -> np.ndarray:
    return image - cv2.blur(image, (7, 7))


def _ridges(image: np.ndarray) -> np.ndarray:
    """Curvature across a line, less that along it. A dark line counts double, since a fracture is one."""
    smooth = cv2.GaussianBlur(image, (5, 5), 1)
    xx, yy, xy = (cv2.Sobel(smooth, -1, *order) for order in ((2, 0), (0, 2), (1, 1)))
    mean, spread = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    return np.minimum(np.abs(mean), spread) * np.where(mean > 0, np.float32(2), np.float32(1))


def _worst(values: np.ndarray) -> float:
    count = min(WORST_PIXELS, values.size)
    return float(np.partition(values, -count, axis=None)[-count:].mean())
