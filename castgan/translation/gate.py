"""Ask a gate about an image."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from castgan.imaging.radiograph import Radiograph
from castgan.imaging.view import View, view_of
from castgan.networks.gate import unpacked
from castgan.translation.inference import Model

SURE_OF_POLARITY = 0.8
CAST_THRESHOLD = 0.5
SURE_OF_CAST, SURE_OF_NONE = 0.6, 0.3
SURE_OF_TRUNK = 0.9


@dataclass(frozen=True)
class Sighting:
    """What a gate saw in one view. All are probabilities."""

    view: View
    cast: float
    inverted: float
    trunk: float = 0
    maps: np.ndarray | None = None
    """(2, H, W), stretched over the view: where the cast lies, and where bone does."""


class Gate:
    def __init__(self, path: Path, device: str = "auto") -> None:
        self.model = Model(path, "detect", device)

    def look(self, image: Radiograph) -> Sighting:
        """In the polarity that gives bright bones."""
        as_stored = self._look_at(view_of(image, self.model.view))
        if as_stored.inverted > SURE_OF_POLARITY:
            turned_back = self._look_at(view_of(image, self.model.view, is_inverted=True))
            if turned_back.inverted < 1 - SURE_OF_POLARITY:
                return turned_back
        return as_stored

    def _look_at(self, view: View) -> Sighting:
        placement = self.model.placement(view.grey.shape)
        probabilities = torch.from_numpy(self.model.run(placement.place(view.grey))).sigmoid()
        answers, maps = unpacked(probabilities[None], placement.side)
        return Sighting(view, *answers[0].tolist(), maps=None if maps is None else maps[0].numpy())
