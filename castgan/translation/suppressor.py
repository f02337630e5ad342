"""Remove the cast from an array."""

from os import PathLike
from pathlib import Path

import numpy as np

from castgan.errors import UsageError
from castgan.imaging.radiograph import Radiograph
from castgan.networks.devices import Precision
from castgan.networks.weights import BUNDLED_GATE, BUNDLED_MODEL
from castgan.translation.inference import Model

CAST_THRESHOLD = 0.5


class Suppressor:
    """`Suppressor()(array)` returns a new array of the same shape and type, without its cast.

    Args:
        model: A weights file, a run folder, or a `*_net_G*.pth` of pytorch-CycleGAN-and-pix2pix.
        gate: A cast classifier's weights. Images in which it finds no cast come back unchanged; None sends all through.
        strength: From 0, which changes nothing, to 1.
        device: "auto", "cpu", "cuda", "cuda:1" and so on.
        precision: "auto" is the fastest that the device has in hardware.
        size: The side at which the network sees an image, if not the one that it was trained at.
    """

    def __init__(
        self,
        model: str | PathLike[str] = BUNDLED_MODEL,
        *,
        gate: str | PathLike[str] | None = BUNDLED_GATE,
        strength: float = 1.0,
        device: str = "auto",
        precision: Precision = "auto",
        size: int | None = None,
    ) -> None:
        if not 0 <= strength <= 1:
            raise UsageError(f"strength must lie from 0 to 1, not {strength}")
        self.model = Model(Path(model), "remove", device, precision, size)
        self.gate = None if gate is None else Model(Path(gate), "detect", device)
        self.strength = strength

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        image = Radiograph(np.asarray(pixels))
        grey = image.grey()
        if self.gate and self.gate.probability(grey) < CAST_THRESHOLD:
            return image.pixels.copy()
        return image.changed_by(self.change(grey)).pixels

    def change(self, grey: np.ndarray) -> np.ndarray:
        return self.strength * self.model.change(grey)
