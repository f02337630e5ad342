"""What is to be done to one image."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from castgan.imaging.radiograph import Radiograph


@dataclass(frozen=True)
class Outcome:
    status: Literal["suppressed", "painted", "copied", "declined"]
    reason: str
    change: np.ndarray | None = None
    """None copies the file byte for byte."""
    cast_probability: float | None = None
    model: str = ""
    is_inverted: bool = False
    windowed: bool = True
    """Whether the change is to the image as a viewer shows it."""

    def applied_to(self, image: Radiograph) -> Radiograph:
        return image if self.change is None else image.changed_by(self.change, self.windowed)
