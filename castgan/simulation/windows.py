"""A pair on the standard view's scale, which follows from its cast, and now and then under a narrow window."""

import numpy as np
from numpy.random import Generator

from castgan.imaging.view import BRIGHT_GREY, BRIGHT_PERCENTILE, DARK_GREY, DARK_PERCENTILE
from castgan.simulation.fields import blur
from castgan.simulation.ranges import Chance, LogUniform, Ranges, Uniform, happens, or_zero

NARROWEST_RANGE = 0.25  # a crop of air alone must not be stretched to white


class Windows(Ranges):
    brightness: LogUniform = LogUniform(0.8, 1.1)
    """A crop need not hold its image's brightest part."""
    narrow_chance: Chance = 0.2
    crushes: Uniform = Uniform(0.05, 0.5)
    burns: Uniform = Uniform(0, 0.25)
    glaring_chance: Chance = 0
    """Strong edge enhancement that burns walls and cortex out to the white of metal."""
    glaring_gain: Uniform = Uniform(0.5, 2.5)
    glaring_px: LogUniform = LogUniform(3, 14)
    glaring_white_percentile: Uniform = Uniform(91, 98)
    glaring_brightness: LogUniform = LogUniform(1.1, 1.6)
    """The standard view takes thin white walls for wires, and leaves them above its scale."""

    def draw(self, cast: np.ndarray, bare: np.ndarray, counted: np.ndarray, random: Generator) -> list[np.ndarray]:
        """The scale follows from the `counted` pixels."""
        height = BRIGHT_GREY - DARK_GREY
        if self.glaring_chance and happens(random, self.glaring_chance):
            cast, bare = self._glaring([cast, bare], counted, random)
            height *= self.glaring_brightness.draw(random)
        dark, bright = (_percentile(cast, counted, each) for each in (DARK_PERCENTILE, BRIGHT_PERCENTILE))
        span, height = max(bright - dark, NARROWEST_RANGE), self.brightness.draw(random) * height
        if not happens(random, self.narrow_chance):
            return [(DARK_GREY + height * (image - dark) / span).clip(0, 1) for image in (cast, bare)]
        black = dark + self.crushes.draw(random) * span
        white = dark + (1 - or_zero(random, self.burns.draw(random))) * span
        windowed = DARK_GREY + height * ((cast - black) / (white - black)).clip(0, 1)
        # Without the cast's veil the same window would crush the bones, so the target keeps the whole range below.
        whole = DARK_GREY + height * ((bare - dark) / (white - dark)).clip(0, 1)
        return [windowed, np.minimum(whole, windowed)]

    def _glaring(self, images: list[np.ndarray], counted: np.ndarray, random: Generator) -> list[np.ndarray]:
        gain, sigma_px = self.glaring_gain.draw(random), self.glaring_px.draw(random)
        enhanced = [image + gain * (image - blur(image, sigma_px)) for image in images]
        black = _percentile(images[0], counted, DARK_PERCENTILE) / 2
        white = max(_percentile(enhanced[0], counted, self.glaring_white_percentile.draw(random)), NARROWEST_RANGE)
        return [image.clip(black, white) for image in enhanced]


def _percentile(image: np.ndarray, counted: np.ndarray, percent: float) -> float:
    sample = image[::2, ::2][counted[::2, ::2]]
    return float(np.percentile(sample if sample.size else image, percent))
