"""Put an image on a network's canvas, and bring a result back."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np


@dataclass(frozen=True)
class Placement:
    """Where an image of `shape` lies on a canvas whose longer side has `side` pixels."""

    shape: tuple[int, ...]
    side: int
    fit: Literal["pad", "stretch", "tight"] = "pad"
    """A square with black bars, a square without them, or a canvas of the image's own proportions."""

    @property
    def scaled_shape(self) -> tuple[int, int]:
        if self.fit == "stretch":
            return self.side, self.side
        height, width = (max(1, round(length * self.side / max(self.shape))) for length in self.shape)
        return height, width

    @property
    def canvas_shape(self) -> tuple[int, int]:
        return self.scaled_shape if self.fit == "tight" else (self.side, self.side)

    @property
    def window(self) -> tuple[slice, ...]:
        """The rows and columns of the canvas that hold the image."""
        return tuple(
            slice((room - length) // 2, (room + length) // 2)
            for room, length in zip(self.canvas_shape, self.scaled_shape, strict=True)
        )

    def place(self, image: np.ndarray) -> np.ndarray:
        canvas = np.zeros(self.canvas_shape, np.float32)
        canvas[self.window] = resize(image, self.scaled_shape)
        return canvas

    def restore(self, canvas: np.ndarray) -> np.ndarray:
        return resize(canvas[self.window], self.shape)


def shrunk(image: np.ndarray, side: int) -> np.ndarray:
    """`image` with no side longer than `side`."""
    return resize(image, Placement(image.shape, min(side, max(image.shape))).scaled_shape)


def resize(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Average when shrinking, so that a cast's weave does not alias."""
    if image.shape == shape:
        return image
    shrinking = shape[0] <= image.shape[0] and shape[1] <= image.shape[1]
    return cv2.resize(image, shape[::-1], interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC)
