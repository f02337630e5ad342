"""From a cast's attenuation to the grey that a console shows."""

import cv2
import numpy as np
from numpy.random import Generator
from pydantic import NonNegativeFloat, PositiveFloat

from castgan.simulation.fields import blur, noise, ramp
from castgan.simulation.limb import MASKED_GREY, Limb
from castgan.simulation.ranges import Chance, LogUniform, Ranges, Uniform, happens

BLACK_AIR = 0.02  # darker air cannot be told from what the console masked


class Exposure(Ranges):
    detector_blur_px: LogUniform = LogUniform(0.45, 1)
    focal_blur_mm: Uniform = Uniform(0.08, 0.25)
    scatter: Uniform = Uniform(0.05, 0.4)
    """With beam hardening, it flattens the cast's densest parts, and the anatomy behind all of it."""
    veil_mm: PositiveFloat = 6
    contrast_loss: Uniform = Uniform(0.1, 2)
    broad_limit_grey: Uniform = Uniform(0.02, 0.34)
    """A console evens out broad changes of density, which leaves a dark halo beside a wall."""
    broad_gain: Uniform = Uniform(0.4, 1.1)
    local_gain: Uniform = Uniform(0.7, 1.6)
    local_limit_grey: Uniform = Uniform(0.35, 1)
    halo_gain: NonNegativeFloat = 1.2
    most_halo: Chance = 0.4
    glare_chance: Chance = 0.25
    """A narrow window makes the walls glare."""
    glare: Uniform = Uniform(0.3, 1.3)
    glare_steepness: PositiveFloat = 5
    glare_onset: float = 1.5
    unevened_chance: Chance = 0.25
    """Some consoles even out nothing, and a steep curve lifts the walls most."""
    unevened_gain: Uniform = Uniform(0.25, 0.7)
    unevened_linear: NonNegativeFloat = 0.6
    unevened_steepness: Uniform = Uniform(0, 1)
    skin_hidden_chance: Chance = 0.4
    """The tone curve is steepest just above air, so a cast hides the skin's edge most."""
    skin_hidden: Uniform = Uniform(0.2, 0.7)
    skin_hiding_steepness: PositiveFloat = 5
    skin_grey: Chance = 0.14
    quantum_noise_grey: LogUniform = LogUniform(0.004, 0.024)

    def draw(self, random: Generator, image: np.ndarray, limb: Limb, attenuation: np.ndarray) -> np.ndarray:
        """`image` as it would have been taken through that attenuation."""
        blur_px = max(self.detector_blur_px.draw(random), self.focal_blur_mm.draw(random) * limb.px_per_mm)
        attenuation = blur(attenuation, blur_px)
        if limb.air > BLACK_AIR:
            attenuation[cv2.dilate((image > MASKED_GREY).astype(np.uint8), None) == 0] = 0
        scatter = self.scatter.draw(random)
        shadow = -np.log((np.exp(-attenuation) + scatter) / (1 + scatter))
        veil = blur(shadow, self.veil_mm * limb.px_per_mm)
        contrast = 1 / (1 + self.contrast_loss.draw(random) * (shadow + veil) / 2)

        layer = self._evened(random, shadow, broad=blur(veil, self.veil_mm * limb.px_per_mm))
        if happens(random, self.unevened_chance):
            layer = self._unevened(random, shadow)
        layer = np.where(layer < 0, layer * np.minimum(self.halo_gain * image, self.most_halo), layer)
        if happens(random, self.skin_hidden_chance):
            hidden = self.skin_hidden.draw(random) * np.tanh(self.skin_hiding_steepness * veil)
            layer -= hidden * (image - limb.air).clip(0, self.skin_grey)
        quanta = self.quantum_noise_grey.draw(random) * np.sqrt(shadow.clip(0)) * noise(random, image.shape, 1)
        return _without_clipping(image, (contrast - 1) * (image - limb.air) + layer + quanta)

    def _evened(self, random: Generator, shadow: np.ndarray, broad: np.ndarray) -> np.ndarray:
        broad_limit = self.broad_limit_grey.draw(random)
        local, local_limit = self.local_gain.draw(random) * (shadow - broad), self.local_limit_grey.draw(random)
        if happens(random, self.glare_chance):
            local = local * (1 + self.glare.draw(random) * ramp(self.glare_steepness * local - self.glare_onset))
            local_limit *= 2
        return _limited(local, local_limit) + _limited(self.broad_gain.draw(random) * broad, broad_limit)

    def _unevened(self, random: Generator, shadow: np.ndarray) -> np.ndarray:
        gain, steepness = self.unevened_gain.draw(random), self.unevened_steepness.draw(random)
        return np.tanh(gain * shadow * (self.unevened_linear + steepness * shadow))


def _limited(values: np.ndarray, limit: np.ndarray | float) -> np.ndarray:
    return limit * np.tanh(values / limit)


def _without_clipping(image: np.ndarray, change: np.ndarray) -> np.ndarray:
    """A console's curve rolls off towards white, so bone behind a wall keeps some detail."""
    headroom = np.maximum(1 - image, 1e-3)
    return (image + np.where(change > 0, _limited(change, headroom), change)).clip(0, 1)
