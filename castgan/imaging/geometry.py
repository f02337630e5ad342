"""Put an image on a network's canvas, and bring a result back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Literal

import cv2
import numpy as np

Fit = Literal["pad", "stretch", "tight"]
"""A square with black bars, a square without them, or a canvas of the image's own proportions."""


@dataclass(frozen=True)
class Placement:
    """Where an image of `shape` lies on a canvas whose longer side has `side` pixels."""

    shape: tuple[int, ...]
    side: int
    fit: Fit = "pad"
    stride: int = 1
    """A tight canvas repeats its last row and column up to a multiple of this."""
    larger: ClassVar[Callable[..., int]] = max

    @property
    def scaled_shape(self) -> tuple[int, int]:
        if self.fit == "stretch":
            return self.side, self.side
        longer = self.larger(*self.shape)
        height, width = (self.larger(_rounded_ratio(length * self.side, longer), 1) for length in self.shape)
        return height, width

    @property
    def margins(self) -> list[tuple[int, int]]:
        """The canvas's rows above and below the image, and its columns to the left and right."""
        if self.fit == "tight":
            return [(0, -length % self.stride) for length in self.scaled_shape]
        # Half of what is left, without dividing a negative number, which ONNX rounds the other way.
        before = [self.side // 2 - (length + 1 - self.side % 2) // 2 for length in self.scaled_shape]
        return [(first, self.side - length - first) for first, length in zip(before, self.scaled_shape, strict=True)]

    @property
    def window(self) -> tuple[slice, ...]:
        """The rows and columns of the canvas that hold the image."""
        sides = zip(self.margins, self.scaled_shape, strict=True)
        return tuple(slice(before, before + length) for (before, _), length in sides)

    def place(self, image: np.ndarray) -> np.ndarray:
        scaled = resize(image, self.scaled_shape).astype(np.float32, copy=False)
        return np.pad(scaled, self.margins, "edge" if self.fit == "tight" else "constant")

    def restore(self, canvas: np.ndarray) -> np.ndarray:
        return resize(canvas[self.window], self.shape)


def shrunk(image: np.ndarray, side: int) -> np.ndarray:
    """`image` with no side longer than `side`."""
    return resize(image, Placement(image.shape, min(side, max(image.shape))).scaled_shape)


def squared(image: np.ndarray) -> np.ndarray:
    """With black bars. ultralytics' classifiers crop the centre of any other shape, which can cut a cast off."""
    return Placement(image.shape, max(image.shape)).place(image)


def resize(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Average when shrinking, so that a cast's weave does not alias."""
    if image.shape == shape:
        return image
    shrinking = shape[0] <= image.shape[0] and shape[1] <= image.shape[1]
    return cv2.resize(image, shape[::-1], interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC)


def _rounded_ratio(numerator: int, denominator: int) -> int:
    """As `round` gives it, but in whole numbers, which ONNX can follow."""
    is_odd = numerator // denominator % 2
    return (2 * numerator + denominator - 1 + is_odd) // (2 * denominator)
