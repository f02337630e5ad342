"""What a collimator, a console or a viewer does to a radiograph's greys. None of it moves the anatomy."""

import numpy as np
from numpy.random import Generator

from castgan.simulation.fields import blur, ramp, turned
from castgan.simulation.ranges import Chance, LogUniform, Normal, Ranges, Uniform, happens

WHOLE_SIDE_PX = 1e4


class Looks(Ranges):
    """For a gate, which must know a cast in any of them."""

    line_chance: Chance = 0.2
    """A straight line, band or table edge along a side, which is as bright and as long as a cast's wall."""
    line_tilt_rad: Normal = Normal(0, 0.06)
    line_inset: Uniform = Uniform(0, 0.2)
    line_softness_px: LogUniform = LogUniform(0.7, 8)
    line_width_px: LogUniform = LogUniform(1, 12)
    line_opacity: Uniform = Uniform(0.2, 1)
    outline_chance: Chance = 0.15
    """Edge enhancement on a curve that is steep above air, which draws the skin as a bright line, like a thin cast."""
    outline_steepness: LogUniform = LogUniform(5, 60)
    outline_width_px: LogUniform = LogUniform(1.5, 6)
    outline_body_grey: Uniform = Uniform(0.3, 0.6)
    outline_gain: LogUniform = LogUniform(0.8, 4)
    evening_chance: Chance = 0.2
    """Dynamic range compression, which lifts soft tissue and the skin."""
    evening_px: LogUniform = LogUniform(8, 40)
    evening: Uniform = Uniform(0.2, 0.8)
    enhancement_chance: Chance = 0.35
    enhancement: LogUniform = LogUniform(0.4, 5)
    enhancement_px: LogUniform = LogUniform(0.8, 7)
    gamma_chance: Chance = 0.55
    gamma: LogUniform = LogUniform(0.45, 1.9)
    window_chance: Chance = 0.25
    window_crushes: Uniform = Uniform(0, 0.35)
    window_burns: Uniform = Uniform(0, 0.3)

    def draw(self, image: np.ndarray, random: Generator) -> np.ndarray:
        """Each look with its own chance, in the order in which a picture would meet them."""
        for look, chance in (
            (self._with_line, self.line_chance),
            (self._outlined, self.outline_chance),
            (self._evened, self.evening_chance),
            (self._enhanced, self.enhancement_chance),
            (self._curved, self.gamma_chance),
            (self._windowed, self.window_chance),
        ):
            if happens(random, chance):
                image = look(image, random).clip(0, 1)
        return image

    def _with_line(self, image: np.ndarray, random: Generator) -> np.ndarray:
        grid = np.indices(image.shape, np.float32)
        across, _ = turned(grid[1], grid[0], random.integers(4) * np.pi / 2 + self.line_tilt_rad.draw(random))
        across -= float(across.min() + self.line_inset.draw(random) * np.ptp(across))
        softness_px = self.line_softness_px.draw(random)
        width_px = random.choice([self.line_width_px.draw(random), WHOLE_SIDE_PX]).item()
        band = ramp(-across / softness_px) * ramp((across + width_px) / softness_px)
        return image + band * self.line_opacity.draw(random) * (random.choice([0, 1, 1, 1]).item() - image)

    def _outlined(self, image: np.ndarray, random: Generator) -> np.ndarray:
        air = float(np.percentile(image[::3, ::3], 25))
        lifted = np.log1p((image - air).clip(0) * self.outline_steepness.draw(random))
        lifted /= max(float(lifted.max()), 0.01)
        edges = lifted - blur(lifted, self.outline_width_px.draw(random))
        return air + self.outline_body_grey.draw(random) * lifted + self.outline_gain.draw(random) * edges

    def _evened(self, image: np.ndarray, random: Generator) -> np.ndarray:
        broad, unmasked = blur(image, self.evening_px.draw(random)), np.minimum(8 * image, 1)
        return image + self.evening.draw(random) * (float(broad.mean()) - broad) * unmasked

    def _enhanced(self, image: np.ndarray, random: Generator) -> np.ndarray:
        return image + self.enhancement.draw(random) * (image - blur(image, self.enhancement_px.draw(random)))

    def _curved(self, image: np.ndarray, random: Generator) -> np.ndarray:
        return (image / max(float(image.max()), 0.01)) ** self.gamma.draw(random)

    def _windowed(self, image: np.ndarray, random: Generator) -> np.ndarray:
        darkest, brightest = np.percentile(image[::3, ::3], [2, 99]).tolist()
        span = max(brightest - darkest, 0.01)
        black = darkest + self.window_crushes.draw(random) * span
        white = brightest - self.window_burns.draw(random) * span
        return (image - black) / (white - black + 1e-3)
