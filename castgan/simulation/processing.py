"""A console's mild processing, given to both images of a pair alike."""

import numpy as np
from numpy.random import Generator

from castgan.simulation.fields import blur, noise
from castgan.simulation.ranges import Chance, LogUniform, Ranges, Uniform, happens, or_zero

UNMASKED_GREY = 0.2  # below this the processing fades out, so that what the console masked stays black


class Processing(Ranges):
    sharpening: Uniform = Uniform(-0.2, 0.9)
    sharpening_px: LogUniform = LogUniform(1, 14)
    grain_grey: LogUniform = LogUniform(0.002, 0.015)
    white_border_chance: Chance = 0.08

    def draw(self, images: list[np.ndarray], area: np.ndarray, random: Generator) -> list[np.ndarray]:
        """Half of all draws are sharpened, and half get grain. Any border lies outside `area`."""
        sharpening, sigma_px = or_zero(random, self.sharpening.draw(random)), self.sharpening_px.draw(random)
        grain = or_zero(random, self.grain_grey.draw(random)) * noise(random, area.shape, 1)
        has_white_border = happens(random, self.white_border_chance)

        def processed(image: np.ndarray) -> np.ndarray:
            edges = sharpening * (image - blur(image, sigma_px)) if sharpening else 0
            image = (image + (edges + grain) * np.minimum(image / UNMASKED_GREY, 1)).clip(0, 1)
            return np.where(area, image, 1) if has_white_border else image

        return [processed(image) for image in images]
