"""What a gate sees in an image, and how sure it must be."""

from dataclasses import dataclass

import numpy as np

from castgan.imaging.view import View

CAST_THRESHOLD = 0.5  # for sorting, which must choose
SURE_OF_NONE, SURE_OF_CAST = 0.3, 0.85  # between the two, an image is declined
SURE_OF_POLARITY = 0.8
SURE_OF_TRUNK = 0.9


@dataclass(frozen=True)
class Sighting:
    """All are probabilities."""

    view: View
    cast: float
    inverted: float
    trunk: float = 0
    maps: np.ndarray | None = None
    """(2, H, W), stretched over the view: where the cast lies, and where bone does."""
