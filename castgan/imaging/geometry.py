"""Put an image on a network's square canvas, and bring a result back."""

from dataclasses import dataclass

import cv2
import numpy as np


@dataclass(frozen=True)
class Placement:
    """Where an image of `shape` lies on a canvas of `side` pixels: centred between black bars, or stretched."""

    shape: tuple[int, int]
    side: int
    stretch: bool = False

    @property
    def scaled_shape(self) -> tuple[int, int]:
        if self.stretch:
            return self.side, self.side
        height, width = (max(1, round(length * self.side / max(self.shape))) for length in self.shape)
        return height, width

    @property
    def window(self) -> tuple[slice, ...]:
        """The rows and columns of the canvas that hold the image."""
        return tuple(slice((self.side - length) // 2, (self.side + length) // 2) for length in self.scaled_shape)

    def place(self, image: np.ndarray) -> np.ndarray:
        canvas = np.zeros((self.side, self.side), np.float32)
        canvas[self.window] = resize(image, self.scaled_shape)
        return canvas

    def restore(self, canvas: np.ndarray) -> np.ndarray:
        return resize(canvas[self.window], self.shape)


def resize(image: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Average when shrinking, so that a cast's weave does not alias."""
    if image.shape == shape:
        return image
    shrinking = shape[0] <= image.shape[0] and shape[1] <= image.shape[1]
    return cv2.resize(image, shape[::-1], interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC)
