"""Smooth and random fields, at a cost that does not grow with their scale."""

import zlib

import cv2
import numpy as np
from numpy.random import Generator

TILE = 48
COARSE_PX = 4
COARSE = np.s_[::COARSE_PX, ::COARSE_PX]


def blur(image: np.ndarray, sigma_px: float) -> np.ndarray:
    shrink = int(min(sigma_px / 2, min(image.shape) / 4))
    if shrink < 2:
        return cv2.GaussianBlur(image, (0, 0), sigma_px)
    small = cv2.resize(image, (image.shape[1] // shrink, image.shape[0] // shrink), interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.GaussianBlur(small, (0, 0), sigma_px / shrink), image.shape[::-1])


def noise(random: Generator, shape: tuple[int, ...], grain_px: float) -> np.ndarray:
    """Noise of unit variance. Grains finer than a pixel average out, as they do on a detector."""
    if grain_px <= 1:
        return random.standard_normal(shape, np.float32) * grain_px
    # Cubic up to eight samples a grain; past that, linear looks the same and is several times faster.
    samples = min(grain_px, 8)
    rows, columns = (max(round(length * samples / grain_px), 2) for length in shape)
    coarse = random.standard_normal((int(rows / samples) + 3, int(columns / samples) + 3), np.float32)
    top, left = random.integers(int(samples), int(2 * samples), 2) - 1
    smooth = cv2.resize(coarse, None, fx=samples, fy=samples, interpolation=cv2.INTER_CUBIC)
    return cv2.resize(smooth[top : top + rows, left : left + columns], shape[::-1])


def noise_at(random: Generator, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Noise whose grains are one unit of the coordinates `x` and `y`, so that it stretches and bends with them."""
    tile = cv2.resize(
        np.pad(random.standard_normal((TILE, TILE), np.float32), 2, "wrap"),
        None,
        fx=3,
        fy=3,
        interpolation=cv2.INTER_CUBIC,
    )
    return cv2.remap(tile, _in_tile(x), _in_tile(y), cv2.INTER_LINEAR)


def _in_tile(axis: np.ndarray) -> np.ndarray:
    turns = axis / TILE
    return cv2.addWeighted(axis, 3, np.floor(turns, out=turns), -3 * TILE, 6, dst=turns)


def ramp(value: np.ndarray) -> np.ndarray:
    """A smooth step from 0, at -1 and below, to 1, at 1 and above."""
    clipped = value.clip(-1, 1)
    step = clipped * clipped  # in place from here, since the simulator's time goes into moving memory
    step *= -0.25
    step += 0.75
    step *= clipped
    step += 0.5
    return step


def behind(image: np.ndarray, opacity: np.ndarray) -> np.ndarray:
    """The image with something dense laid over it. An opacity of 1 gives white."""
    return image + (1 - image) * opacity


def turned(x: np.ndarray, y: np.ndarray, angle: float) -> tuple[np.ndarray, np.ndarray]:
    cosine, sine = float(np.cos(angle)), float(np.sin(angle))
    return cv2.addWeighted(x, cosine, y, sine, 0), cv2.addWeighted(y, cosine, x, -sine, 0)


def decay(exponent: np.ndarray) -> np.ndarray:
    """exp(-x), held above the tiny floats that slow a processor."""
    return np.exp(-np.minimum(exponent, 20))


def box_around(coarse_mask: np.ndarray) -> tuple[slice, ...] | None:
    """The part of a whole image that holds all of a mask on its COARSE grid, and a margin."""
    left, top, width, height = cv2.boundingRect(coarse_mask.view(np.uint8))
    spans = (top, top + height), (left, left + width)
    return tuple(slice(COARSE_PX * max(first - 1, 0), COARSE_PX * (end + 1)) for first, end in spans) if width else None


def seeded_by(image: np.ndarray, seed: int) -> Generator:
    """Randomness that follows from the pixels, so an image gets the same cast whatever else is in its folder."""
    return np.random.default_rng([seed, zlib.crc32(image.tobytes())])
