"""Apply a generator to one grey image."""

import numpy as np

from castgan.imaging.field import Field
from castgan.imaging.view import View, standard_view
from castgan.inference.engine import Engine
from castgan.networks.generators.base import change


class Translator(Engine):
    def result(self, grey: np.ndarray) -> np.ndarray:
        """The result for what is already in the network's view."""
        return grey + change(grey, self.placement(grey.shape), self.predict)

    def translate(self, grey: np.ndarray) -> np.ndarray:
        """The result for any grey image with bright bones."""
        view = standard_view(grey) if self.view == "standard" else View(grey, Field.whole(grey.shape))
        return view.restore(self.result(view.grey))
