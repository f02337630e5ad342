"""What findings are drawn with. Points are (x, y) in pixels."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

SUBPIXEL_BITS = 4
GRID_PX = 4


def stroke(shape: tuple[int, ...], points: np.ndarray, width_px: float) -> np.ndarray:
    canvas, fixed_point = np.zeros(shape, np.uint8), (points * 2**SUBPIXEL_BITS).astype(np.int32)
    cv2.polylines(canvas, [fixed_point], False, 255, max(round(width_px), 1), cv2.LINE_AA, SUBPIXEL_BITS)
    return canvas.astype(np.float32) / 255


def filled_hull(shape: tuple[int, ...], points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The filled shape, and its corners."""
    corners, canvas = cv2.convexHull((points * 2**SUBPIXEL_BITS).astype(np.int32)), np.zeros(shape, np.uint8)
    cv2.fillConvexPoly(canvas, corners, 255, cv2.LINE_AA, SUBPIXEL_BITS)
    return canvas.astype(np.float32) / 255, corners[:, 0] / 2**SUBPIXEL_BITS


def any_direction(random: Generator) -> np.ndarray:
    angle = random.uniform(0, 2 * np.pi)
    return np.array([np.cos(angle), np.sin(angle)])


def place_drawer(likelihood: np.ndarray, random: Generator) -> Callable[[], np.ndarray]:
    coarse = likelihood[::GRID_PX, ::GRID_PX]
    running = np.cumsum(coarse + 1e-9, dtype=float)

    def draw() -> np.ndarray:
        row, column = divmod(np.searchsorted(running, random.random() * running[-1]), coarse.shape[1])
        return GRID_PX * np.array([column, row], float)

    return draw
