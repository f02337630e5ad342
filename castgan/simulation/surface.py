"""What every part of a cast is drawn on."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from castgan.simulation.fields import noise
from castgan.simulation.limb import Limb


@dataclass(frozen=True)
class Surface:
    """A limb's coordinates in millimetres, and the randomness for one cast on it."""

    random: Generator
    px_per_mm: float
    outside: np.ndarray
    along: np.ndarray
    across: np.ndarray
    side: np.ndarray
    """From -1 at one wall to 1 at the other."""

    @classmethod
    def of(cls, limb: Limb, random: Generator) -> "Surface":
        return cls(random, limb.px_per_mm, *cv2.split(limb.maps))

    def wobble(self, grain_mm: float) -> np.ndarray:
        """Smooth noise of unit variance."""
        return noise(self.random, self.along.shape, grain_mm * self.px_per_mm)
