"""What is to be done to one image."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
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
    draw_doubt: Callable[[], np.ndarray] | None = None
    """Most runs need only the score."""
    doubt_score: float | None = None
    notice: np.ndarray | None = None
    """Letters to add after the change."""

    @cached_property
    def doubt(self) -> np.ndarray | None:
        """The likely error of each changed pixel, on the scale of `change`."""
        return self.draw_doubt() if self.draw_doubt else None

    @property
    def removed(self) -> np.ndarray | None:
        """The cast as a layer, which is bright in an inverted image too."""
        return None if self.change is None else self.change if self.is_inverted else -self.change

    def applied_to(self, image: Radiograph) -> Radiograph:
        if self.change is None:
            return image
        changed = image.changed_by(self.change, self.windowed)
        return changed if self.notice is None else changed.changed_by(self.notice, windowed=False)
